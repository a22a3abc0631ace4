- hosts: all
  gather_facts: false
  vars:
    volatile: [item, ansible_loop_var, invocation, diff, exception, warnings, deprecations, uid, gid, owner, group, size]
    steps:
      - {path: "{{ out }}/missing", line: a}
      - {path: "{{ out }}/missing", line: a, state: absent}
      - {path: "{{ out }}/new/dir/file", line: a, create: true, mode: "0600"}
      - {path: "{{ out }}/new/dir/file", line: a, mode: "0640"}
      - {path: "{{ out }}/conf", line: last}
      - {path: "{{ out }}/conf", regexp: "^port", line: port 3}
      - {path: "{{ out }}/conf", regexp: "^port", line: port 0, firstmatch: true}
      - {path: "{{ out }}/conf", regexp: '^(name) (\w+)$', line: '\1 <\2>', backrefs: true}
      - {path: "{{ out }}/conf", line: after, insertafter: "^port", firstmatch: true}
      - {path: "{{ out }}/conf", line: before, insertbefore: "^port"}
      - {path: "{{ out }}/conf", line: top, insertbefore: BOF}
      - {path: "{{ out }}/conf", search_string: "<", line: name plain}
      - {path: "{{ out }}/conf", regexp: "^port", state: absent}
      - {path: "{{ out }}/link", line: through the link}
      - {path: "{{ out }}", line: a}
  tasks:
    - shell: printf 'port 1\nname x\ncaf\351\nport 2\nend' > conf; ln -s conf link
      args: {chdir: "{{ out }}"}
    - lineinfile: "{{ item.0 }}"
      loop: "{{ steps | product(['check', 'first', 'second']) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: runs
      ignore_errors: true
    - copy:
        dest: "{{ out }}/results.json"
        content: "{{ runs.results | map('dict2items') | map('rejectattr', 'key', 'in', volatile) | map('items2dict') | to_json }}"
