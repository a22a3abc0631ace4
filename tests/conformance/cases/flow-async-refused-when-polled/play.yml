- hosts: all
  gather_facts: false
  ignore_errors: true
  tasks:
    - {copy: {dest: "{{ out }}/never", content: x}, async: 60, poll: 1, register: copied}
    - {set_fact: {a: 1}, async: 60, poll: 1, register: set}
    - copy: {dest: "{{ out }}/result.json", content: "{{ [copied.msg, set.msg, a is defined] | to_json }}"}
