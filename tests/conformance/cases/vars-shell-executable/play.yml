- hosts: all
  gather_facts: false
  tasks:
    - shell: echo "$0" >> {{ out }}/solo.log
    - shell: echo "$0" >> {{ out }}/solo.log
      vars: {ansible_shell_executable: /bin/dash}
