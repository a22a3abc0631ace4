- hosts: all
  gather_facts: false
  tasks:
    - command: /bin/true
      notify: note
    - fail:
      when: inventory_hostname == 'h1'
    - shell: echo "rest" >> {{ out }}/{{ inventory_hostname }}.log
  handlers:
    - name: note
      shell: echo "handler" >> {{ out }}/{{ inventory_hostname }}.log
