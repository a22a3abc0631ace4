- hosts: all
  gather_facts: false
  tasks:
    - block:
        - include_role: {name: typed, tasks_from: other}
          vars: {settings: "{{ item }}"}
          loop: [{mode: fast, ports: ["1", 2]}, {mode: wrong}]
      rescue:
        - shell: echo "refused {{ ansible_failed_result.argument_errors | length }}" >> {{ out }}/{{ inventory_hostname }}.log
    - include_role: {name: typed, tasks_from: other, rolespec_validate: false}
    - include_role: {name: typed}
