- hosts: all
  gather_facts: false
  tasks:
    - include_role: {name: "{{ which }}"}
      loop: [a, b, a]
      loop_control: {loop_var: which}
