- hosts: all
  gather_facts: false
  vars:
    volatile: [item, ansible_loop_var, invocation, diff, exception, warnings, deprecations, uid, gid, owner, group, failed]
    steps:
      - {src: data/a, dest: "{{ out }}/by-host"}
      - {src: data/a, dest: "{{ out }}/flat/", flat: true}
      - {src: data/a, dest: "{{ out }}/flat", flat: true}
      - {src: data/missing, dest: "{{ out }}/none", fail_on_missing: false}
      - {src: data/missing, dest: "{{ out }}/none"}
      - {src: data, dest: "{{ out }}/none"}
  tasks:
    - fetch: "{{ item.0 }}"
      loop: "{{ steps | product(['check', 'first', 'second']) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: runs
      ignore_errors: true
    - slurp: {src: "{{ item }}"}
      loop: [data/a, data/missing, data]
      register: slurped
      ignore_errors: true
    - copy:
        dest: "{{ out }}/slurped.json"
        content: "{{ slurped.results | map('dict2items') | map('rejectattr', 'key', 'in', volatile) | map('items2dict') | to_json }}"
    - copy:
        dest: "{{ out }}/results.json"
        content: "{{ runs.results | map('dict2items') | map('rejectattr', 'key', 'in', volatile) | map('items2dict') | to_json }}"
