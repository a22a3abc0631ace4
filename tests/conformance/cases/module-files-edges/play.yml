- hosts: all
  gather_facts: false
  tasks:
    - shell: |
        mkdir -p text latin tree/a/b/c top/in/deep {{ out }}/once {{ out }}/twice
        printf 'caf\351\n' > latin/menu; printf 'caf\r\nmore\r\n' > text/crlf; printf 'caf\n' > text/plain
        touch tree/1 tree/a/2 tree/a/b/3 tree/a/b/c/4 top/in/deep/x; tar -cf top.tar top
        printf 'a\0b' > binary; head -c 1200000 /dev/zero | tr '\0' x > large
        echo source > private; chmod 600 private; echo source > program; chmod 755 program
        echo old > {{ out }}/private; echo old > {{ out }}/program
    - find: "{{ item }}"
      loop:
        - {paths: latin, contains: caf}
        - {paths: text, contains: caf$}
        - {paths: text, contains: caf$, encoding: utf-8}
        - {paths: latin, contains: caf, encoding: ascii, read_whole_file: true}
        - {paths: latin, contains: caf, encoding: latin-1}
        - {paths: tree, recurse: true, depth: 2}
        - {paths: tree/, recurse: true, depth: 3, file_type: directory}
        - {paths: tree, depth: 2}
      register: found
    - tempfile: "{{ item | combine({'path': 'tree'}) }}"
      loop: [{prefix: a/x}, {suffix: /x}, {prefix: /tmp/x}, {prefix: ..}]
      register: made
      ignore_errors: true
    - file: {path: tree/1, mode: "{{ item }}"}
      loop: [ua+r, aa+r, a+r, ugo+r, uu+r]
      register: modes
      ignore_errors: true
    - unarchive: {src: top.tar, dest: "{{ out }}/{{ item.0 }}", mode: "0710", extra_opts: ["--strip-components={{ item.1 }}"]}
      loop: [[once, 1], [twice, 2]]
    - copy: {src: "{{ item }}", dest: "{{ out }}/{{ item }}", remote_src: true}
      loop: [private, program]
    - copy: {src: "{{ item.0 }}", dest: "{{ playbook_dir }}/{{ item.1 }}"}
      loop: [[binary, copy], [large, copy], [private, copy]]
      diff: true
      register: copied
    - copy:
        dest: "{{ out }}/result.json"
        content: "{{ result | to_json }}"
      vars:
        result:
          matched: "{{ found.results | map(attribute='matched') }}"
          examined: "{{ found.results | map(attribute='examined') }}"
          skipped: "{{ found.results | map(attribute='skipped_paths') | map('length') }}"
          messages: "{{ found.results | map(attribute='msg') }}"
          made: "{{ made.results | map(attribute='failed') }}"
          modes: "{{ modes.results | map(attribute='failed') }}"
          sums: "{{ copied.results | map(attribute='md5sum') }}"
          diffs: "{{ copied.results | map(attribute='diff') | map('first') | map('sort') }}"
