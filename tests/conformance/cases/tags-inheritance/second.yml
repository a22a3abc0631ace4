- hosts: all
  gather_facts: false
  tasks:
    - shell: echo "imported-play" >> {{ out }}/{{ inventory_hostname }}.log
