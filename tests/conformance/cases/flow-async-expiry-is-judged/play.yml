- hosts: all
  gather_facts: false
  tasks:
    - command: sleep 30
      async: 1
      poll: 1
      failed_when: false
    - shell: echo went on >> {{ out }}/solo.log
