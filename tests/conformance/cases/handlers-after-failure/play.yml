- hosts: all
  gather_facts: false
  tasks:
    - command: /bin/true
      notify: [first, second]
    - command: /bin/false
      ignore_errors: true
      notify: from failed
    - fail:
      when: inventory_hostname == 'h1'
  post_tasks:
    - shell: echo "post" >> {{ out }}/{{ inventory_hostname }}.log
  handlers:
    - name: first
      command: test {{ inventory_hostname }} != h2
    - name: second
      shell: echo "second" >> {{ out }}/{{ inventory_hostname }}.log
    - name: from failed
      shell: echo "from-failed" >> {{ out }}/{{ inventory_hostname }}.log
