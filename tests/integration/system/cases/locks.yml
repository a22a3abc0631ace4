# Ansible does not name a lock's holder, so this play holds its own assertions.
- hosts: all
  gather_facts: false
  vars:
    hold: systemd-run --unit holder --service-type notify python3 {{ playbook_dir }}/hold_lock.py
    attempts:
      - lock: /var/lib/dpkg/lock-frontend
        module: apt
        args: {name: cron, state: absent, lock_timeout: 2}
      - lock: /var/lib/apt/lists/lock
        module: apt
        args: {update_cache: true, lock_timeout: 2}
      - lock: /var/lib/dpkg/lock-frontend
        module: dpkg_selections
        args: {name: git, selection: hold, lock_timeout: 2}
      - lock: /var/cache/dnf/metadata_lock.pid
        module: dnf
        args: {name: one, releasever: "1", lock_timeout: 2}
      - lock: /run/zypp.pid
        module: zypper
        args: {name: two, lock_timeout: 2}
  tasks:
    - import_tasks: rpm_repository.yml
    - yum_repository: {name: local, description: Local, baseurl: "file:///srv/repo", gpgcheck: false}
    - command: zypper addrepo --no-gpgcheck /srv/repo local
    - include_tasks: locked.yml
      loop: "{{ attempts }}"
