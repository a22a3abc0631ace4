- hosts: all
  gather_facts: false
  tasks:
    - command: /bin/true
      notify: late
    - meta: flush_handlers
    - shell: echo "between" >> {{ out }}/{{ inventory_hostname }}.log
  handlers:
    - name: early
      shell: echo "early" >> {{ out }}/{{ inventory_hostname }}.log
    - name: late
      shell: echo "late" >> {{ out }}/{{ inventory_hostname }}.log
      notify: early
