- name: Familiar
  hosts: all
  gather_facts: false
  tasks:
    - debug: {msg: héllo "you"}
    - name: Nested
      debug: {msg: {b: [1, 2.5, null], a: {}}}
    - name: Loop
      command: /bin/true
      loop: [a, b, {c: 1}]
      when: item != 'b'
      notify: Restart
    - name: Shown loop
      debug: {msg: "{{ item }}"}
      loop: [a]
    - {name: Skipped, debug: {}, when: false}
    - {name: All skipped, debug: {}, loop: [a], when: false}
    - {name: Empty, debug: {}, loop: []}
    - {name: Delegated, command: /bin/true, delegate_to: localhost, changed_when: false}
    - {name: Ignored, fail: {msg: no luck}, ignore_errors: true}
    - {name: Ignored loop, fail: {msg: no luck}, loop: [a], ignore_errors: true}
  handlers:
    - {name: Restart, command: /bin/true}
- hosts: nothing
