- hosts: all
  gather_facts: false
  module_defaults:
    ansible.builtin.copy: {mode: "0600", content: play}
    file: {state: directory, mode: "{{ folder_mode }}"}
  vars: {folder_mode: "0710"}
  tasks:
    - copy: dest={{ out }}/a
    - copy: {dest: "{{ out }}/b", mode: "0640"}
    - ansible.builtin.file: {path: "{{ out }}/c"}
    - block:
        - copy: {dest: "{{ out }}/d"}
      module_defaults:
        ansible.builtin.copy: {content: block}
    - copy: {dest: "{{ out }}/e", mode: "{{ omit }}"}
    - import_tasks: more.yml
