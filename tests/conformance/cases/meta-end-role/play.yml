- hosts: all
  gather_facts: false
  roles: [short]
  tasks:
    - shell: echo "task" >> {{ out }}/{{ inventory_hostname }}.log
