- hosts: all
  gather_facts: false
  tasks:
    - include_tasks: thrice.yml
      vars:
        module: group
        keep: [name, state, gid, system]
        look: tail -n 2 /etc/group
        steps:
          - {name: web, gid: 2000}
          - {name: web, gid: 2001}
          - {name: db, system: true}
          - {name: games, state: absent, force: true}
    - include_tasks: thrice.yml
      vars:
        module: user
        keep: [name, state, uid, group, groups, home, shell, comment, append, system, password, remove]
        look: tail -n 2 /etc/passwd; tail -n 2 /etc/shadow | cut -d ':' -f 1,2,4-; id ann; ls -A /home /srv/ann/home /srv/ann/home/.ssh
        steps:
          - {name: ann, uid: 3000, groups: web, shell: /bin/bash, comment: Ann O'Neil}
          - {name: ann, groups: [db], append: true, home: /srv/ann/home}
          - {name: ann, groups: ""}
          - {name: ann, password: $6$salt$hash, password_expire_max: 90, expires: 4102444800}
          - {name: ann, password_lock: true}
          - {name: ann, generate_ssh_key: true, ssh_key_type: ed25519}
          - {name: web, system: true, create_home: false}
          - {name: ann, group: nowhere}
          - {name: ops, state: absent, remove: true}
    - include_tasks: thrice.yml
      vars:
        module: ansible.posix.authorized_key
        keep: []
        look: cd /srv/ann/home/.ssh; cat authorized_keys; stat -c '%U %a' . authorized_keys
        steps:
          - {user: ann, key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFirst one}
          - {user: ann, key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAISecond two, key_options: 'no-pty,command="a b"'}
          - {user: ann, key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFirst one, state: absent}
          - {user: ann, key: not a key}
    - include_tasks: thrice.yml
      vars:
        module: getent
        keep: [ansible_facts]
        steps:
          - {database: passwd, key: ann}
          - {database: group, key: nowhere, fail_key: false}
          - {database: group, key: nowhere}
    - include_tasks: thrice.yml
      vars:
        module: cron
        keep: [jobs, envs]
        look: crontab -u ann -l; cat /etc/cron.d/nightly
        steps:
          - {name: tidy, user: ann, job: echo 1, minute: "5"}
          - {name: tidy, user: ann, job: echo 2, special_time: daily, disabled: true}
          - {name: MAILTO, user: ann, env: true, job: root}
          - {name: backup, user: root, job: echo 3, cron_file: nightly}
          - {name: other, user: ann, state: absent}
