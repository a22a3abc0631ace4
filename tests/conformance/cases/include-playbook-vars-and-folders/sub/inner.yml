- hosts: all
  gather_facts: false
  vars: {given: inner}
  roles: [near]
  tasks:
    - shell: echo "inner {{ playbook_dir | basename }} {{ place }} {{ given }} {{ only_top is defined }}" >> {{ out }}/{{ inventory_hostname }}.log
