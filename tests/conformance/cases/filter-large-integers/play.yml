- hosts: all
  gather_facts: false
  vars:
    j: '{"a": 10276657743932975437, "b": 9276657743932975437, "c": -123456789012345678901234567890}'
    written: 340282366920938463463374607431768211456
  vars_files: [numbers.json]
  tasks:
    - set_fact:
        minutes: "{{ minutes | default([]) + [item | hash('md5') | int(base=16) % 60] }}"
        ids: "{{ j | from_json }}"
      loop: [host1, host2]
    - copy:
        dest: "{{ out }}/result.txt"
        content: |
          {{ minutes }} {{ ids | to_json }} max={{ ids.values() | max }} {{ '%x' % ids.a }}
          {{ [written + 1, from_ini + 1, from_file + 1, from_flag + 1] }}
