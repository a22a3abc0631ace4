- hosts: all
  gather_facts: false
  tasks:
    - set_fact: {found: "{{ lookup('first_found', 'x') | relpath(playbook_dir) }}"}
    - copy: {dest: "{{ out }}/found", content: "{{ found }} {{ lookup('first_found', 'x') | relpath(playbook_dir) }}"}
    - template: {dest: "{{ out }}/template", src: "{{ lookup('first_found', 'x') }}", mode: "0644"}
    - include_vars: "{{ lookup('first_found', 'x.yml') }}"
    - copy: {dest: "{{ out }}/variables", content: "{{ place }}"}
