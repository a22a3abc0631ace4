- hosts: all
  gather_facts: false
  tasks:
    - shell: echo "ran" >> {{ out }}/{{ inventory_hostname }}.log
    - debug: {msg: "{{ 1 | no_such_filter }}"}
      when: false
    - file: {path: /, no_such_parameter: 1}
      ignore_errors: true
    - debug: {msg: "{{ 1 +"}
      ignore_errors: true
    - include_role: {name: absent}
      when: inventory_hostname == 'h1'
    - shell: echo "after" >> {{ out }}/{{ inventory_hostname }}.log
