- hosts: all
  gather_facts: false
  tasks:
    - debug:
    - include_role: {name: web, vars_from: [one.yml]}
