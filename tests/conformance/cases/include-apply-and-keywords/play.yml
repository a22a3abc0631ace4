- hosts: all
  gather_facts: false
  tasks:
    - include_tasks:
        file: fails.yml
        apply: {ignore_errors: true, environment: {WHO: apply}}
    - import_tasks: fails.yml
      ignore_errors: true
      environment: {WHO: import}
    - block:
        - include_tasks: fails.yml
      ignore_errors: true
      environment: {WHO: block}
    - include_tasks: fails.yml
      ignore_errors: true
    - shell: echo "not-reached" >> {{ out }}/{{ inventory_hostname }}.log
