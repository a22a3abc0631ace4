- hosts: h1
  gather_facts: false
  tasks:
    - fail:
- hosts: h2
  gather_facts: false
  tasks:
    - shell: echo "second" >> {{ out }}/{{ inventory_hostname }}.log
