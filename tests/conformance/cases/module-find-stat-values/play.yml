- hosts: all
  gather_facts: false
  vars:
    volatile: [uid, gid, pw_name, gr_name, inode, dev, atime, mtime, ctime, blocks, block_size, version, attributes,
               attr_flags, mimetype, charset]
  tasks:
    - shell: mkdir -p a/b; echo two >c; echo long >a/1.log; echo >a/2.log; echo deep >a/b/3.log; ln -s c link; touch -d 2020-01-01 old
      args: {chdir: "{{ out }}"}
    - find: "{{ item | combine({'paths': out}) }}"
      loop:
        - {patterns: "*.log", recurse: true, depth: 2, size: 2}
        - {use_regex: true, patterns: "[a-c]", contains: t.o, get_checksum: true, checksum_algorithm: md5}
        - {file_type: link}
        - {age: 1w, file_type: any}
      register: found
    - stat: {path: "{{ out }}/{{ item.0 }}", follow: "{{ item.1 }}", checksum_algorithm: sha256}
      loop: [[c, false], [link, false], [link, true]]
      register: stats
    - copy:
        dest: "{{ out }}/results.json"
        content: >-
          {{ (found.results | map(attribute='files') | flatten + stats.results | map(attribute='stat') | list)
          | map('dict2items') | map('rejectattr', 'key', 'in', volatile) | map('items2dict') | to_json }}
