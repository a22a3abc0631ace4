- hosts: all
  gather_facts: false
  tasks:
    - command: /bin/true
      notify: note
    - meta: flush_handlers
      when: inventory_hostname == 'h1'
    - shell: echo "between" >> {{ out }}/{{ inventory_hostname }}.log
    - block:
        - command: /bin/true
          notify: broken
        - meta: flush_handlers
        - shell: echo "not-reached" >> {{ out }}/{{ inventory_hostname }}.log
      rescue:
        - shell: echo "rescued" >> {{ out }}/{{ inventory_hostname }}.log
  handlers:
    - name: note
      shell: echo "note" >> {{ out }}/{{ inventory_hostname }}.log
    - name: broken
      command: /bin/false
