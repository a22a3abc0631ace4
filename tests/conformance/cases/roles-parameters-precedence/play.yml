- hosts: all
  gather_facts: false
  pre_tasks:
    - set_fact: {a: fact, b: fact, c: fact}
  roles:
    - role: show
      a: parameter
      vars: {b: vars, d: vars}
  tasks:
    - include_role: {name: show}
      vars: {c: include, d: include}
    - import_role: {name: show}
      vars: {c: import, d: import}
    - shell: echo "outside {{ a }} {{ d }} {{ e }}" >> {{ out }}/{{ inventory_hostname }}.log
  vars: {e: play}
