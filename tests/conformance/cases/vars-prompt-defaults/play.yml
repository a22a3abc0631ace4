- hosts: all
  gather_facts: false
  vars: {asked: play}
  vars_prompt:
    - {name: asked, prompt: Which, default: fallback, private: false}
    - {name: given, prompt: Given, default: unused}
    - {name: raw, default: 5}
  tasks:
    - copy:
        dest: "{{ out }}/{{ inventory_hostname }}-answers.json"
        content: >-
          {{ [asked, given, raw] | to_json }}
