- hosts: all
  gather_facts: false
  tasks:
    - template: {src: note.j2, dest: "{{ out }}/{{ inventory_hostname }}"}
    - command: sleep 60
      when: inventory_hostname != 'h2'
