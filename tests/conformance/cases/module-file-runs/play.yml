- hosts: all
  gather_facts: false
  vars:
    volatile: [item, ansible_loop_var, invocation, diff, exception, warnings, deprecations, uid, gid, owner, group, size]
    steps:
      - {path: "{{ out }}/a/b", state: directory, mode: "0750"}
      - {path: "{{ out }}/a/b/", mode: "g+w"}
      - {path: "{{ out }}/a/b/f", state: touch, mode: "u=rw,go=", access_time: preserve, modification_time: preserve}
      - {path: "{{ out }}/a/b/f", state: touch}
      - {path: "{{ out }}/a/b/f", modification_time: "202001020304.05"}
      - {path: "{{ out }}/a", state: directory, recurse: true, mode: "a+rX"}
      - {path: "{{ out }}/a/b/f", state: directory}
      - {path: "{{ out }}/a", state: file}
      - {path: "{{ out }}/nothing", mode: "0600"}
      - {path: "{{ out }}/a/b/f", recurse: true}
      - {src: a/b/f, dest: "{{ out }}/link", state: link}
      - {src: a, dest: "{{ out }}/link", state: link}
      - {src: a, dest: "{{ out }}/plain", state: link}
      - {src: a, dest: "{{ out }}/plain", state: link, force: true}
      - {src: nowhere, dest: "{{ out }}/dangling", state: link}
      - {src: "{{ out }}/a/b/f", dest: "{{ out }}/hard", state: hard}
      - {path: "{{ out }}/hard", owner: no-such-account}
      - {path: "{{ out }}/-it's $odd \"name\"", state: directory}
      - {path: "{{ out }}/doomed", state: absent}
  tasks:
    - shell: echo x > plain; mkdir -p doomed/sub; touch doomed/sub/f
      args: {chdir: "{{ out }}"}
    - file: "{{ item.0 }}"
      loop: "{{ steps | product(['check', 'first', 'second']) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: runs
      ignore_errors: true
    - copy:
        dest: "{{ out }}/results.json"
        content: "{{ runs.results | map('dict2items') | map('rejectattr', 'key', 'in', volatile) | map('items2dict') | to_json }}"
