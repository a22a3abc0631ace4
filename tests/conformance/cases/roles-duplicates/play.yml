- hosts: all
  gather_facts: false
  roles:
    - once
    - once
    - {role: once, n: 1}
    - {role: once, n: 1}
    - {role: once, vars: {n: 2}}
    - {role: once, tags: [x]}
    - many
    - many
  tasks:
    - include_role: {name: once}
    - import_role: {name: once, allow_duplicates: false}
- hosts: all
  gather_facts: false
  roles: [once]
