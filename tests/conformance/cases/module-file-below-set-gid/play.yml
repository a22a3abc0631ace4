- hosts: all
  gather_facts: false
  tasks:
    - file: {path: "{{ out }}/shared", state: directory, group: "1", mode: "2770"}
    - file: {path: "{{ out }}/shared/a/b", state: directory, mode: "0750"}
    - {command: "stat -c %g {{ out }}/shared/a {{ out }}/shared/a/b", register: groups_of}
    - copy: {dest: "{{ out }}/groups", content: "{{ groups_of.stdout }}"}
