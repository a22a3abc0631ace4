- hosts: all
  gather_facts: false
  tasks:
    - include_role: {name: lamp}
    - copy:
        dest: "{{ out }}/seen"
        content: "{{ watts | default('private') }} {{ query('inventory_hostnames', 'nobody') | length }} hosts\n"
