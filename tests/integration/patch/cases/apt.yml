- hosts: all
  gather_facts: false
  vars_files: [packages.yml]
  vars:
    manager: auto
    updated: dpkg-query -W {{ names }} | sed -n 's/\t2$//p'
    settings: apt-mark showhold; cat /etc/apt/preferences
    kubernetes_file: /etc/apt/sources.list.d/kubernetes.list
    kubernetes_entry: deb copy:/absent/core:/stable:/v1.33/deb/ /
  tasks:
    - shell: |
        set -e
        mkdir -p /srv/repo && cd /srv/repo
        for name in {{ names }}; do for version in 1 2; do
          rm -rf /tmp/tree; mkdir -p /tmp/tree/DEBIAN; control=/tmp/tree/DEBIAN/control
          printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: none\nDescription: none\n' $name $version >$control
          case $name$version in
            addon2) echo 'Depends: kubelet (>= 2)' >>$control ;;
            linux-firmware2) printf '#!/bin/sh\ntouch /var/run/reboot-required\n' | install /dev/stdin /tmp/tree/DEBIAN/postinst ;;
          esac
          file=${name}_$version.deb; dpkg-deb --build -Znone /tmp/tree $file
          { cat $control; printf 'Filename: %s\nSize: %s\nSHA256: %.64s\n\n' $file $(stat -c %s $file) "$(sha256sum <$file)"; } >>Packages
        done; done
        dpkg --install *_1.deb && apt-mark hold held
        echo 'deb [trusted=yes] copy:/srv/repo ./' >/etc/apt/sources.list
        printf 'Package: kubelet\nPin: version 2\nPin-Priority: 1001\n' >/etc/apt/preferences
    - import_tasks: updates.yml

    - name: Leave dpkg interrupted, as a loss of power does
      shell: mv /srv/gone /srv/repo && dpkg --unpack /srv/repo/linux-firmware_2.deb && touch /var/lib/dpkg/updates/0000
    - refit.k8s.os_updates: {state: "{{ item }}"}
      loop: [listed, downloaded, installed]
      register: repair
    - command: dpkg --audit
      register: audit
    - assert:
        that: repair.results[0].packages == ['linux-firmware'] and audit.stdout == ''

    - name: Cut dpkg off a moment earlier, when the package must be installed anew
      shell: |
        set -e
        dpkg --unpack /srv/repo/linux-firmware_1.deb && touch /var/lib/dpkg/updates/0000
        sed -i 's/^Status: install ok unpacked/Status: install reinstreq unpacked/' /var/lib/dpkg/status
    - refit.k8s.os_updates: {state: installed}
    - shell: dpkg --audit; dpkg-query -W -f '${Version} ${Status}' linux-firmware
      register: audit
    - assert:
        that: audit.stdout == '2 install ok installed'

    - name: Hold dpkg's lock, as unattended-upgrades does
      shell: |
        systemd-run python3 -c 'import fcntl, time; lock = open("/var/lib/dpkg/lock-frontend", "w"); fcntl.lockf(lock, fcntl.LOCK_EX); open("/run/held", "w"); time.sleep(600)'
        until [ -e /run/held ]; do sleep 0.1; done
    - refit.k8s.os_updates: {state: installed, lock_timeout: 1}
      register: locked
      ignore_errors: true
    - assert:
        that: locked is failed and '(python3)' in locked.msg
