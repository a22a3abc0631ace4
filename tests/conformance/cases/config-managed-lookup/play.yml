- hosts: all
  gather_facts: false
  vars: {team: blue}
  tasks:
    - file: {path: templates/a.j2, modification_time: "200102030405.06"}
    - copy: {dest: "{{ out }}/a", content: "{{ lookup('template', 'a.j2') }}"}
