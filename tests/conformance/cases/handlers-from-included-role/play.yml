- hosts: all
  gather_facts: false
  tasks:
    - include_role: {name: service}
      vars: {port: 81}
      when: inventory_hostname == 'h1'
    - command: /bin/true
      notify: reload
