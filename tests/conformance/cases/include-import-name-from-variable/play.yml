- hosts: all
  gather_facts: false
  vars: {which: chosen}
  tasks:
    - import_tasks: "{{ which }}.yml"
    - import_role: {name: "{{ role_choice }}"}
    - include_tasks: "{{ item }}"
      with_first_found: [absent.yml, chosen.yml]
