- hosts: all
  gather_facts: false
  tasks:
    - debug:
    - set_fact: {_ansible_colour: red}
