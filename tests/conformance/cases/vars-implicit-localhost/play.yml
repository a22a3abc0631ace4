- hosts: localhost
  gather_facts: false
  tasks:
    - copy:
        dest: "{{ out }}/{{ inventory_hostname }}-local.json"
        content: >-
          {{ [ansible_connection, group_names, from_all, own, groups.all, inventory_file is defined, inventory_dir is defined, ansible_play_hosts] | to_json }}
    - set_fact: {left: behind}
- hosts: all
  gather_facts: false
  tasks:
    - shell: echo "{{ hostvars.localhost.left }} {{ inventory_file }} {{ ansible_inventory_sources | join(',') }}" >> {{ out }}/{{ inventory_hostname }}.log
