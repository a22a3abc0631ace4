- hosts: all
  gather_facts: false
  vars:
    volatile: [item, ansible_loop_var, invocation, diff, exception, warnings, deprecations, uid, gid, owner, group, size]
    steps:
      - {path: "{{ out }}/missing", block: a}
      - {path: "{{ out }}/missing", state: absent, create: true}
      - {path: "{{ out }}/new/file", block: "a\nb", create: true, mode: "0600"}
      - {path: "{{ out }}/conf", block: one}
      - {path: "{{ out }}/conf", block: "two\n"}
      - {path: "{{ out }}/conf", block: mid, marker: "<{mark}>", insertafter: "^a", prepend_newline: true, append_newline: true}
      - {path: "{{ out }}/conf", block: top, marker_begin: "[", marker_end: "]", insertbefore: BOF}
      - {path: "{{ out }}/conf", block: span, marker: "; {mark}", insertafter: '(?m)^b\nc$'}
      - {path: "{{ out }}/conf", state: absent}
  tasks:
    - copy: {content: "a\nb\nc", dest: "{{ out }}/conf"}
    - blockinfile: "{{ item.0 }}"
      loop: "{{ steps | product(['check', 'first', 'second']) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: runs
      ignore_errors: true
    - copy:
        dest: "{{ out }}/results.json"
        content: "{{ runs.results | map('dict2items') | map('rejectattr', 'key', 'in', volatile) | map('items2dict') | to_json }}"
