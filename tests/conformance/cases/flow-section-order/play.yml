- hosts: all
  gather_facts: false
  post_tasks:
    - shell: echo "post" >> {{ out }}/{{ inventory_hostname }}.log
      notify: note
  tasks:
    - shell: echo "task" >> {{ out }}/{{ inventory_hostname }}.log
      notify: note
  roles: [middle]
  pre_tasks:
    - shell: echo "pre" >> {{ out }}/{{ inventory_hostname }}.log
      notify: note
  handlers:
    - name: note
      shell: echo "handler" >> {{ out }}/{{ inventory_hostname }}.log
