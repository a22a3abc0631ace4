- hosts: all
  gather_facts: false
  serial: 2
  tasks:
    - meta: end_batch
      when: inventory_hostname == 'h1'
    - shell: echo "after-batch" >> {{ out }}/{{ inventory_hostname }}.log
- hosts: all
  gather_facts: false
  serial: 2
  tasks:
    - meta: end_play
      when: inventory_hostname == 'h2'
    - shell: echo "first-host-decides" >> {{ out }}/{{ inventory_hostname }}.log
      notify: note
    - meta: end_play
    - shell: echo "not-reached" >> {{ out }}/{{ inventory_hostname }}.log
  handlers:
    - name: note
      shell: echo "handler" >> {{ out }}/{{ inventory_hostname }}.log
- hosts: all
  gather_facts: false
  tasks:
    - meta: noop
    - meta: reset_connection
    - shell: echo "last" >> {{ out }}/{{ inventory_hostname }}.log
