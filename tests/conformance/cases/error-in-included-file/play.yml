- hosts: all
  gather_facts: false
  tasks:
    - shell: echo "ran" >> {{ out }}/{{ inventory_hostname }}.log
    - include_tasks: broken.yml
      when: inventory_hostname == 'h1'
    - shell: echo "after" >> {{ out }}/{{ inventory_hostname }}.log
