- hosts: all
  gather_facts: false
  tasks:
    - include_vars: {dir: "{{ playbook_dir }}/settings", extensions: ['', yml], ignore_unknown_extensions: true}
    - copy: {dest: "{{ out }}/seen", content: "{{ [bare is defined, other is defined] | to_json }}"}
