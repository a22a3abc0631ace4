- hosts: all
  gather_facts: false
  roles:
    - {role: a, when: inventory_hostname == 'h1'}
    - b
