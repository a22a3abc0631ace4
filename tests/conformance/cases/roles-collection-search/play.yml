- hosts: all
  gather_facts: false
  collections: [acme.tools]
  roles: [first]
  tasks:
    - include_role: {name: second}
    - command: /bin/true
      notify: "acme.tools.first : done"
- import_playbook: acme.tools.site
