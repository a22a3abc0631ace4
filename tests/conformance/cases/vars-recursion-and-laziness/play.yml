- hosts: all
  gather_facts: false
  vars:
    loop_a: "{{ loop_b }}"
    loop_b: "{{ loop_a }}"
    partly: {good: 1, bad: "{{ nope }}"}
    broken: "{{ 1 +"
    depends: "{{ nope.deep }}"
  tasks:
    - debug: {msg: "{{ loop_a }}"}
      register: looped
      ignore_errors: true
    - debug: {var: nope}
      register: shown
    - copy:
        dest: "{{ out }}/{{ inventory_hostname }}-lazy.json"
        content: >-
          {{ [looped is failed, partly.good, depends is defined, depends | default('fallback'), shown is failed, lookup('vars', 'part' ~ 'ly').good, query('varnames', '^loop_') | sort] | to_json }}
