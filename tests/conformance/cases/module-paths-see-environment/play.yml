- hosts: all
  gather_facts: false
  tasks:
    - shell: cd {{ out }} && mkdir -p app/old home/cache scratch && touch app/done
    - environment: {APP: "{{ out }}/app", HOME: "{{ out }}/home", TMPDIR: "{{ out }}/scratch"}
      block:
        - file: {path: ~/cache, state: absent}
        - file: {path: $APP/old, state: absent}
        - shell: {cmd: "touch {{ out }}/ran-again", creates: $APP/done}
        - lineinfile: {path: ~/notes, line: one, create: true}
        - command: touch ~/touched
        - copy: {dest: $APP/copied, content: two, validate: "test -f $APP/done -a -f %s"}
        - {find: {paths: $APP}, register: found}
        - {tempfile: {}, register: temporary}
        - file: {path: "{{ temporary.path }}", state: absent}
        # Its action finds the home before the module runs, so it is the account's own.
        - {copy: {dest: ~/notes, content: "one\n"}, check_mode: true, register: copied}
    - copy:
        dest: "{{ out }}/result.json"
        content: "{{ [found.matched, temporary.path.startswith(out), copied.changed] | to_json }}"
