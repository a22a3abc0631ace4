- hosts: all
  gather_facts: false
  vars: {options: {play: 1, list: [1]}}
  roles: [layered]
  tasks:
    - set_fact: {options: {fact: 1}}
    - copy:
        dest: "{{ out }}/{{ inventory_hostname }}-merged.json"
        content: >-
          {{ options | to_json }}
      vars: {options: {task: 1, list: [2]}}
