- hosts: all
  gather_facts: false
  tasks:
    - copy:
        dest: /etc/systemd/system/nap.service
        content: "[Service]\nExecStart=sleep infinity\nExecReload=true\n[Install]\nWantedBy=multi-user.target\n"
    - copy:
        dest: /etc/init.d/old
        mode: "0755"
        content: |
          #!/bin/sh
          ### BEGIN INIT INFO
          # Provides: old
          # Default-Start: 2 3 4 5
          # Default-Stop: 0 1 6
          ### END INIT INFO
          case $1 in start) touch /run/old ;; stop) rm /run/old ;; status) [ -e /run/old ] && echo running || exit 3 ;; esac
    - include_tasks: thrice.yml
      vars:
        module: systemd
        keep: [name, state, enabled]
        look: systemctl is-enabled nap; systemctl is-active nap || true
        steps:
          - {daemon_reload: true}
          - {name: nap, state: started, enabled: true}
          - {name: nap, state: reloaded}
          - {name: nap.service, state: stopped}
          - {name: cron, masked: true}
          - {name: cron, masked: false}
          - {name: nowhere, state: started}
    - include_tasks: thrice.yml
      vars:
        module: service
        keep: [name, state]
        look: systemctl is-active nap
        steps:
          - {name: nap, state: restarted, enabled: false}
          - {name: nap, state: started, use: service}
    - include_tasks: thrice.yml
      vars:
        module: service
        keep: [name]
        # Ansible reports a change every time here.
        passes: [check, first]
        look: ls /run/old /etc/rc2.d/*old
        steps:
          - {name: old, use: sysvinit, state: started, enabled: true}
    - include_tasks: thrice.yml
      vars:
        module: service_facts
        keep: []
        steps: [{}]
    - shell: echo 127.0.1.1 first.example.com first >>/etc/hosts
    - include_tasks: thrice.yml
      vars:
        module: hostname
        keep: [name, ansible_facts]
        look: hostname; cat /etc/hostname
        steps:
          - {name: first}
          - {name: second, use: debian}
    - setup: {gather_subset: ["!all", "!min", platform]}
    - set_fact:
        results: "{{ results + [[ansible_facts.nodename, ansible_facts.hostname, ansible_facts.fqdn]] }}"
    - include_tasks: thrice.yml
      vars:
        module: debug
        keep: []
        passes: [first]
        steps:
          - msg: "{{ ['nap.service', 'cron.service', 'dbus.service', 'getty@.service', 'old'] | map('extract', services) | list }}"
