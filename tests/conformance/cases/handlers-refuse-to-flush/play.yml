- hosts: all
  gather_facts: false
  tasks:
    - {command: "true", notify: reload}
  handlers:
    - {name: reload, meta: flush_handlers}
