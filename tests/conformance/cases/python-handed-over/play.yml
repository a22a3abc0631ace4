- hosts: all
  gather_facts: false
  tasks:
    - template: {src: note.j2, dest: "{{ out }}/note", mode: "0644", output_encoding: utf-7}
    - command: tar -C {{ out }} -cf {{ out }}/note.tar note
    - file: {path: "{{ out }}/unpacked", state: directory, mode: "0755"}
    - unarchive: {src: "{{ out }}/note.tar", dest: "{{ out }}/unpacked", io_buffer_size: 1024}
    - file: {path: "{{ out }}/note.tar", state: absent}
    - replace: {path: "{{ out }}/note", regexp: é, replace: e, encoding: utf-7}
    - group: {name: root, local: "{{ omit }}", gidd: 0}
      check_mode: true
      ignore_errors: true
