- hosts: all
  become: true
  vars:
    # These belong to the kernel, which the system shares with the machine.
    os_auditd_enabled: false
    os_sysctl_enabled: false
  roles:
    - devsec.hardening.os_hardening
    - devsec.hardening.ssh_hardening
