- hosts: all
  gather_facts: false
  handlers: [{name: h, copy: {dest: "{{ out }}/ran", content: first}}, {name: h, copy: {dest: "{{ out }}/ran", content: second}}]
  tasks:
    - {debug: {msg: x}, changed_when: true, notify: h}
