- hosts: all
  gather_facts: false
  vars: {from_play: 1}
  roles: [plain]
  tasks:
    - command: echo {{ inventory_hostname }}
      register: said
    - copy:
        dest: "{{ out }}/{{ inventory_hostname }}-other.json"
        content: >-
          {{ [hostvars.h2.url, hostvars.h2.said.stdout, hostvars.h2.from_play is defined, hostvars.h2.from_role is defined, hostvars.h2.extra, hostvars.h2.groups.all, hostvars | list, hostvars.localhost.inventory_hostname, hostvars.nobody is defined, groups.all | map('extract', hostvars, 'url') | list] | to_json }}
