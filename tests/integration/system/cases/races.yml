# Ansible loses such edits, so this play holds its own assertions.
- hosts: all
  gather_facts: false
  tasks:
    - add_host: {name: "h{{ item }}", groups: names}
      with_sequence: count=4
    - file: {path: /opt/meddling, state: directory}
    - name: Have somebody else add a job just after the first listing
      copy:
        dest: /opt/meddling/crontab
        mode: "0755"
        content: |
          #!/bin/sh
          /usr/bin/crontab "$@"; status=$?
          [ -e /run/meddled ] || { touch /run/meddled; (/usr/bin/crontab -l; echo '@daily x-other') | /usr/bin/crontab -; }
          exit $status
    - cron: {name: first, job: x-first}
      environment: {PATH: "/opt/meddling:/usr/bin:/bin"}

- hosts: names
  gather_facts: false
  tasks:
    - cron: {name: "{{ inventory_hostname }}", job: "x-{{ inventory_hostname }}"}
    - apt_repository: {repo: "deb file:///x-{{ inventory_hostname }} ./", filename: all, update_cache: false}
    - apt_repository: {repo: "deb file:///x-same ./", filename: all, update_cache: false}
    - modprobe: {name: none, state: absent, persistent: present}
    - mount: {path: /srv/same, src: tmpfs, fstype: tmpfs, state: mounted}
    - mount: {path: "/srv/{{ inventory_hostname }}", src: /dev/none, fstype: ext4, state: mounted}
      ignore_errors: true
    - shell: |
        crontab -l | grep -c x-; grep -c x- /etc/apt/sources.list.d/all.list; grep -c none /etc/modules-load.d/none.conf
        grep -c /srv /etc/fstab; grep -c /srv/same /proc/mounts
      register: counts
      failed_when: counts.stdout_lines != ['6', '5', '1', '1', '1']
      run_once: true
