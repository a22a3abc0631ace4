- hosts: all
  gather_facts: false
  tasks:
    - include_role: {name: multi, tasks_from: sub/other, vars_from: other.yml, defaults_from: other, handlers_from: other}
    - import_role: {name: multi}
