- hosts: all
  gather_facts: false
  vars:
    volatile: [item, ansible_loop_var, invocation, diff, exception, warnings, deprecations, uid, gid, owner, group, src, size, extract_results, failed]
    steps:
      - {src: "{{ playbook_dir }}/pkg.tgz", dest: "{{ out }}/a", list_files: true}
      - {src: "{{ playbook_dir }}/pkg.tgz", dest: "{{ out }}/b", remote_src: true, extra_opts: [--strip-components=1], exclude: [pkg/readme]}
      - {src: "{{ playbook_dir }}/pkg.tgz", dest: "{{ out }}/c", remote_src: true, mode: "go-rwx"}
      - {src: "{{ playbook_dir }}/pkg.zip", dest: "{{ out }}/d", remote_src: true}
      - {src: "{{ playbook_dir }}/pkg.tgz", dest: "{{ out }}/missing", remote_src: true}
      - {src: "{{ playbook_dir }}/pkg.tgz", dest: "{{ out }}/a", creates: "{{ out }}/a/pkg"}
  tasks:
    - shell: tar --sort=name -czf pkg.tgz pkg && zip -qr pkg.zip pkg && cd {{ out }} && mkdir a b c d
    - unarchive: "{{ item.0 }}"
      loop: "{{ steps | product(['check', 'first', 'second']) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: runs
      ignore_errors: true
    - copy:
        dest: "{{ out }}/results.json"
        content: "{{ runs.results | map('dict2items') | map('rejectattr', 'key', 'in', volatile) | map('items2dict') | to_json }}"
