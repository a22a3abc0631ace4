- hosts: all
  gather_facts: false
  roles: [web, db]
  tasks:
    - debug:
      changed_when: true
      notify: "web : restart"
