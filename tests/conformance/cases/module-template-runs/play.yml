- hosts: all
  gather_facts: false
  vars:
    volatile: [item, ansible_loop_var, invocation, diff, exception, warnings, deprecations, uid, gid, owner, group, src]
    steps:
      - {src: plain.j2, dest: "{{ out }}/plain", mode: "0640"}
      - {src: plain.j2, dest: "{{ out }}/crlf", newline_sequence: "\r\n", lstrip_blocks: true}
      - {src: plain.j2, dest: "{{ out }}/untrimmed", trim_blocks: false, output_encoding: latin-1}
      - {src: square.j2, dest: "{{ out }}", variable_start_string: "[[", variable_end_string: "]]", mode: preserve}
  tasks:
    - template: "{{ item.0 }}"
      loop: "{{ steps | product(['check', 'first', 'second']) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: runs
      ignore_errors: true
    - copy:
        dest: "{{ out }}/results.json"
        content: "{{ runs.results | map('dict2items') | map('rejectattr', 'key', 'in', volatile) | map('items2dict') | to_json }}"
