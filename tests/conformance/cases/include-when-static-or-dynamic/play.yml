- hosts: all
  gather_facts: false
  tasks:
    - import_tasks: sets.yml
      vars: {label: import, name_of: a}
      when: a is not defined
    - include_tasks: sets.yml
      vars: {label: include, name_of: b}
      when: b is not defined
    - include_tasks: absent.yml
      when: false
    - shell: echo "leaked {{ label is defined }}" >> {{ out }}/{{ inventory_hostname }}.log
