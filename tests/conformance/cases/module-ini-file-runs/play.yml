- hosts: all
  gather_facts: false
  vars:
    volatile: [item, ansible_loop_var, invocation, diff, exception, warnings, deprecations, uid, gid, owner, group, size]
    steps:
      - {path: "{{ out }}/new/a.ini", section: s, option: k, value: 1, mode: "0600"}
      - {path: "{{ out }}/missing", section: s, option: k, value: 1, create: false}
      - {path: "{{ out }}/conf", option: top, value: "yes", no_extra_spaces: true}
      - {path: "{{ out }}/conf", section: a, option: idle, value: "on"}
      - {path: "{{ out }}/conf", section: a, option: many, values: ["2", "5", "6"]}
      - {path: "{{ out }}/conf", section: a, option: many, value: "7", exclusive: false}
      - {path: "{{ out }}/conf", section: a, option: many, value: "5", exclusive: false, state: absent}
      - {path: "{{ out }}/conf", section: a, option: flag, allow_no_value: true}
      - {path: "{{ out }}/conf", section: b, option: tight, value: "1", ignore_spaces: true}
      - {path: "{{ out }}/conf", section: b, option: old, value: "2", modify_inactive_option: false}
      - {path: "{{ out }}/conf", section: c, state: absent}
      - {path: "{{ out }}/conf", section: d, option: k, value: v}
      - {path: "{{ out }}/conf", section: e}
  tasks:
    - copy: {content: "# head\n[a]\n;idle = off\nmany=1\nmany=2\n\n# tail\n[b]\ntight=1\n#old=1\n[c]\nx=1\n", dest: "{{ out }}/conf"}
    - community.general.ini_file: "{{ item.0 }}"
      loop: "{{ steps | product(['check', 'first', 'second']) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: runs
      ignore_errors: true
    - copy:
        dest: "{{ out }}/results.json"
        content: "{{ runs.results | map('dict2items') | map('rejectattr', 'key', 'in', volatile) | map('items2dict') | to_json }}"
