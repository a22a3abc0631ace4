- hosts: all
  gather_facts: false
  tasks:
    - include_tasks: again.yml
    - include_tasks: empty.yml
    - import_tasks: empty.yml
    - shell: echo "end {{ count }}" >> {{ out }}/{{ inventory_hostname }}.log
