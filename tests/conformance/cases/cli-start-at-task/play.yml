- hosts: all
  gather_facts: false
  tasks:
    - name: early
      shell: echo "early" >> {{ out }}/{{ inventory_hostname }}.log
- hosts: all
  gather_facts: false
  tasks:
    - name: also early
      shell: echo "always" >> {{ out }}/{{ inventory_hostname }}.log
      tags: always
    - import_role: {name: steps}
    - name: last
      shell: echo "last" >> {{ out }}/{{ inventory_hostname }}.log
