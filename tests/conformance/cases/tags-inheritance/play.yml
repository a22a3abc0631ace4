- hosts: all
  gather_facts: false
  roles:
    - {role: parent, tags: [pick]}
    - other
  tasks:
    - import_role: {name: other}
      tags: pick
    - include_role: {name: other}
      tags: pick
    - include_role: {name: other, apply: {tags: [pick]}}
    - block:
        - include_tasks: more.yml
      tags: pick
    - shell: echo "templated" >> {{ out }}/{{ inventory_hostname }}.log
      tags: "{{ chosen }}"
  vars: {chosen: [pick]}
- import_playbook: second.yml
  tags: pick
