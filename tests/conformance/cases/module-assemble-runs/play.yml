- hosts: all
  gather_facts: false
  vars:
    volatile: [item, ansible_loop_var, invocation, diff, exception, warnings, deprecations, uid, gid, owner, group, src]
    steps:
      - {src: "{{ playbook_dir }}/files/parts", dest: "{{ out }}/all", mode: "0600"}
      - {src: "{{ playbook_dir }}/files/parts", dest: "{{ out }}/some", delimiter: "--", ignore_hidden: true, regexp: "conf$"}
      - {src: parts, dest: "{{ out }}/pushed", remote_src: false}
      - {src: "{{ out }}/missing", dest: "{{ out }}/none"}
  tasks:
    - assemble: "{{ item.0 }}"
      loop: "{{ steps | product(['check', 'first', 'second']) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: runs
      ignore_errors: true
    - copy:
        dest: "{{ out }}/results.json"
        content: "{{ runs.results | map('dict2items') | map('rejectattr', 'key', 'in', volatile) | map('items2dict') | to_json }}"
