- hosts: all
  gather_facts: false
  tasks:
    - {command: "true", notify: reload}
  handlers:
    - block:
        - {name: reload, debug: }
        - block: [{name: inner, debug: }]
