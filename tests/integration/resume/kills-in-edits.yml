# No edit here can be made twice without showing, and each block fails until its file is there.
- hosts: all
  gather_facts: false
  vars:
    own: "work/{{ inventory_hostname }}"
  tasks:
    - copy: {content: "start\n", dest: "{{ own }}/{{ item }}"}
      loop: [boot, release, node]
    - replace: {path: "{{ own }}/boot", regexp: start, replace: "start {{ item }}"}
      loop: [one, two]
      notify: restart
    - tempfile: {path: "{{ own }}", prefix: scratch.}
      register: scratch
    - lineinfile: {path: "{{ scratch.path }}", line: "two\nlines"}
    - replace: {path: work/batches, regexp: '\Z', replace: x}
      delegate_to: n3
    - block:
        - lineinfile: {path: "{{ own }}/release", regexp: '^(start.*)$', line: '\1 new', backrefs: true, backup: true}
          register: release
          notify: reload
        - shell: test -e work/healthy-1 && cat {{ own }}/release >>{{ own }}/ran
      rescue:
        - command: mv {{ release.backup }} {{ own }}/release
        - fail: {msg: rolled back}
    - block:
        - copy: {content: "drained\n", dest: "{{ own }}/service"}
        - replace: {path: "{{ own }}/node", regexp: start, replace: start patched}
        - block:
            - replace: {path: "{{ own }}/node", regexp: patched, replace: patched twice}
            - shell: test -e work/healthy-2 && cat {{ own }}/service >>{{ own }}/ran
          always: [ping: {}]
      always:
        - copy: {content: "serving\n", dest: "{{ own }}/service"}
  handlers:
    - {name: restart, shell: "echo restart >>{{ own }}/ran"}
    - {name: reload, shell: "echo reload >>{{ own }}/ran"}
