- hosts: all
  gather_facts: false
  tasks:
    - include_tasks: "tasks/{{ inventory_hostname }}.yml"
    - include_tasks: {file: tasks/outer.yml}
      loop: [x, y]
      loop_control: {loop_var: outer, index_var: at}
