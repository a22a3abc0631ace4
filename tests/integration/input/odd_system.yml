# Nothing has such a name, so each module must find nothing or be refused.
- {user: {name: "{{ odd }}", state: absent, remove: true}, register: absent_user}
- {group: {name: "{{ odd }}", state: absent}, register: absent_group}
- {apt: {name: ["{{ odd }}"], state: absent}, register: absent_package}
- {getent: {database: passwd, key: "{{ odd }}", fail_key: false}}
- assert:
    that:
      - not (absent_user.changed or absent_group.changed or absent_package.changed)
      - "getent_passwd == {odd: None}"

- ignore_errors: true
  block:
    - {user: {name: "{{ odd }}"}, register: new_user}
    - {group: {name: "{{ odd }}"}, register: new_group}
    - {apt: {name: ["{{ odd }}"]}, register: new_package}
    - {dpkg_selections: {name: "{{ odd }}", selection: hold}, register: held}
    - {systemd: {name: "{{ odd }}", state: started}, register: unit}
    - {service: {name: "{{ odd }}", state: started, use: sysvinit}, register: script}
    - {modprobe: {name: "{{ odd }}"}, register: module}
    - {cron: {name: job, job: "true", user: "{{ odd }}"}, register: crontab}
    - {sysctl: {name: "{{ odd }}", value: 1, sysctl_set: true}, register: setting}
- assert:
    that: lookup('vars', item) is failed
  loop: [new_user, new_group, new_package, held, unit, script, module, crontab, setting]

- mount: {path: "/mnt/{{ odd }}", src: "{{ odd }}", fstype: tmpfs, state: "{{ item }}"}
  loop: [mounted, mounted, absent]
  register: mounted
- assert: {that: "mounted.results | map(attribute='changed') == [true, false, true]"}

- when: odd.splitlines() | length == 1
  block:
    - user: {name: "user{{ number }}", comment: "{{ odd }}", home: "/home/{{ odd }}", generate_ssh_key: true, ssh_key_type: ed25519, ssh_key_comment: "{{ odd }}"}
      register: account
    - assert:
        that: [account.comment == odd, account.home == '/home/' + odd, account.ssh_public_key.endswith(odd)]

    - shell: printf '# caf\351\n' | crontab -
    - cron: {name: "{{ odd }}", job: "{{ odd }}"}
    - shell: crontab -l | LC_ALL=C grep -a "$(printf 'caf\351')" && crontab -l | grep -aF -- "$ODD"
      environment: {ODD: "* * * * * {{ odd }}"}
