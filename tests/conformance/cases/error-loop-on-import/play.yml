- hosts: all
  gather_facts: false
  tasks:
    - import_tasks: more.yml
      loop: [1]
