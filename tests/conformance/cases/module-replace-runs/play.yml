- hosts: all
  gather_facts: false
  vars:
    volatile: [item, ansible_loop_var, invocation, diff, exception, warnings, deprecations, uid, gid, owner, group, size]
    steps:
      - {path: "{{ out }}/missing", regexp: a}
      - {path: "{{ out }}/conf", regexp: '^(k)=(\d)$', replace: '\1 = \2', after: '\[b\]', before: '\[c\]'}
      - {path: "{{ out }}/conf", regexp: "=1", replace: "=one", before: '\[b\]', mode: "0600"}
      - {path: "{{ out }}/conf", regexp: "=3", after: '\[c\]'}
      - {path: "{{ out }}/conf", regexp: k, after: nowhere}
  tasks:
    - copy: {content: "[a]\nk=1\n[b]\nk=2\nk=3\n[c]\nk=3\n", dest: "{{ out }}/conf"}
    - replace: "{{ item.0 }}"
      loop: "{{ steps | product(['check', 'first', 'second']) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: runs
      ignore_errors: true
    - copy:
        dest: "{{ out }}/results.json"
        content: "{{ runs.results | map('dict2items') | map('rejectattr', 'key', 'in', volatile) | map('items2dict') | to_json }}"
