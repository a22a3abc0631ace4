- hosts: a
  gather_facts: false
  tasks:
    -
    - set_fact: {done: true}
      changed_when: true
      notify: note
  handlers:
    - name: note
      shell: echo handled >> {{ out }}/{{ inventory_hostname }}.log
