- hosts: all
  gather_facts: false
  tasks:
    - meta: end_role
