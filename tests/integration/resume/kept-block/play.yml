- hosts: localhost
  gather_facts: false
  tasks:
    - {name: First, shell: echo first >>a.ran}
    - block:
        - {name: Deploy, copy: {dest: app.conf, content: version=2}}
        - {name: Check, command: test -e healthy}
      rescue:
        - {name: Roll back, copy: {dest: app.conf, content: version=1}}
        - fail:
