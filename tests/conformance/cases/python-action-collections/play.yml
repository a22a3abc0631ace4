- hosts: all
  gather_facts: false
  vars:
    before: {ports: [80]}
  tasks:
    - synchronize: {src: tree/, dest: "{{ out }}/tree", rsync_opts: ["--chmod=D755,F644"]}
    - ansible.posix.patch: {src: one.patch, dest: "{{ out }}/tree/one"}
      loop: [first, again]
      register: patched
    - ansible.utils.update_fact:
        updates: [{path: "before.ports[1]", value: 443}]
      register: updated
    - ansible.utils.fact_diff: {before: {ports: [80]}, after: "{{ updated.before }}"}
      register: compared
    - copy:
        dest: "{{ out }}/results"
        mode: "0644"
        content: |
          {{ patched.results | map(attribute='changed') | list }} {{ updated.before }}
          {{ compared.diff_text }}
