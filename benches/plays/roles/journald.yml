- hosts: all
  become: true
  vars:
    journald_persistent: true
    journald_max_disk_size: 512
  roles:
    - linux-system-roles.journald
