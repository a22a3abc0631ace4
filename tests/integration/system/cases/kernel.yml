- hosts: all
  gather_facts: false
  tasks:
    - include_tasks: thrice.yml
      vars:
        module: ansible.posix.sysctl
        keep: []
        look: cat /etc/sysctl.d/test.conf /proc/sys/net/ipv4/ip_default_ttl
        steps:
          - {name: net.ipv4.ip_default_ttl, value: 70, sysctl_file: /etc/sysctl.d/test.conf}
          - {name: net.ipv4.ip_forward, value: "on", sysctl_file: /etc/sysctl.d/test.conf, sysctl_set: true, reload: false}
          - {name: net.ipv4.ip_forward, state: absent, sysctl_file: /etc/sysctl.d/test.conf}
          - {name: net.ipv4.ip_default_ttl, value: nonsense, sysctl_file: /etc/sysctl.d/bad.conf}
    - include_tasks: thrice.yml
      vars:
        module: ansible.posix.mount
        keep: [name]
        look: cat /etc/fstab; grep /srv /proc/mounts | cut -d ' ' -f 1-3; ls /srv
        steps:
          - {path: /srv/a b, src: tmpfs, fstype: tmpfs, state: mounted}
          - {path: /srv/a b, src: tmpfs, fstype: tmpfs, opts: size=1m, state: mounted}
          - {path: /srv/c, src: tmpfs, fstype: tmpfs, state: mounted}
          - {path: /srv/c, state: unmounted}
          - {path: /srv/c, state: absent}
          - {path: /srv/d, src: /dev/none, fstype: ext4, boot: false, state: present}
          - {path: /srv/e, src: tmpfs, fstype: tmpfs, state: ephemeral}
