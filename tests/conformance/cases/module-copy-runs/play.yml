- hosts: all
  gather_facts: false
  vars:
    volatile: [item, ansible_loop_var, invocation, diff, exception, warnings, deprecations, uid, gid, owner, group, src, size, md5sum]
    steps:
      - {content: "one\n", dest: "{{ out }}/a"}
      - {content: "one\n", dest: "{{ out }}/a", mode: "0600"}
      - {content: "two\n", dest: "{{ out }}/a"}
      - {content: "three\n", dest: "{{ out }}/a", force: false}
      - {content: {k: [1, true]}, dest: "{{ out }}/data"}
      - {content: x, dest: "{{ out }}/sub/"}
      - {content: x, dest: "{{ out }}/no/parent"}
      - {content: bad, dest: "{{ out }}/a", validate: "grep -q good %s"}
      - {content: through, dest: "{{ out }}/link", follow: true}
      - {content: instead, dest: "{{ out }}/link"}
      - {src: tree/top, dest: "{{ out }}", mode: "u+x"}
      - {src: tree, dest: "{{ out }}/whole", mode: "0640", directory_mode: "0750"}
      - {src: tree/, dest: "{{ out }}/inside"}
      - {src: "{{ out }}/inside/top", dest: "{{ out }}/inside/sub", remote_src: true}
      - {src: "{{ out }}/inside/", dest: "{{ out }}/again/", remote_src: true}
      - {src: "{{ out }}/missing", dest: "{{ out }}/b", remote_src: true}
  tasks:
    - shell: echo x > target; ln -s target link
      args: {chdir: "{{ out }}"}
    - copy: "{{ item.0 }}"
      loop: "{{ steps | product(['check', 'first', 'second']) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: runs
      ignore_errors: true
    - copy:
        dest: "{{ out }}/results.json"
        content: "{{ runs.results | map('dict2items') | map('rejectattr', 'key', 'in', volatile) | map('items2dict') | to_json }}"
