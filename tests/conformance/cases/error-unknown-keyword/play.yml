- hosts: all
  gather_facts: false
  tasks:
    - shell: echo "ran" >> {{ out }}/{{ inventory_hostname }}.log
- hosts: all
  gather_facts: false
  task: []
