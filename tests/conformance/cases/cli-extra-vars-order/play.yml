- hosts: all
  gather_facts: false
  tasks:
    - copy:
        dest: "{{ out }}/{{ inventory_hostname }}-extra.json"
        content: >-
          {{ [a, b, c, d, nested, lazy] | to_json }}
  vars: {word: late}
