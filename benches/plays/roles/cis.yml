# The role sees that the system is a container, and leaves out its rules for the kernel, mounts and the clock.
- hosts: all
  become: true
  vars:
    deb12cis_sudoers_exclude_nopasswd_list: [ops]
    # It leaves out the firewall too, but for this rule.
    deb12cis_rule_4_2_7: false
  roles:
    - DEBIAN12-CIS
