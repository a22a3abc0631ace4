- hosts: all
  gather_facts: false
  tasks:
    - once: {path: "{{ out }}/once"}
- hosts: h1
  gather_facts: false
  vars: {nested: "{{ inventory_hostname }}"}
  roles: [carrier]
  tasks:
    - file: {path: "{{ out }}/once", mode: "0644"}
      changed_when: false
    - copied: {src: tree, dest: "{{ out }}", mode: "0640", directory_mode: "0750"}
      loop: [first, again]
      register: trees
    - rendered: {src: note.j2, dest: "{{ out }}/note", mode: "0600"}
    - copied: {content: "checked\n", dest: "{{ out }}/note"}
      check_mode: true
      diff: true
      register: checked
    - copied: {content: "{{ lookup('file', out ~ '/note') }}!\n", dest: "{{ out }}/note"}
    - echo: {text: the task}
      environment: {COLOUR: green}
      check_mode: true
      register: echoed
    - command: echo this
      register: hidden
    - ansible.builtin.command: echo that
      register: builtin
    - acme.tools.routed:
      register: routed
    - renamed:
      collections: [acme.tools]
      register: renamed
    - ending: {how: facts}
    - ending: {how: skip}
    - ending: {how: fail}
      failed_when: false
    - ending: {how: rc}
      ignore_errors: true
    - ending: {how: raise}
      failed_when: false
      ignore_errors: true
      register: raised
    - ending: {how: lose}
      ignore_unreachable: true
      register: lost
    - copy:
        dest: "{{ out }}/results"
        mode: "0644"
        content: |
          {{ carried.role }} {{ carried.ran.rc }} {{ carried.ran.stdout_lines }} {{ carried.ran.stderr_lines }} {{ folder.stat.exists }}
          {{ trees.results | map(attribute='changed') | list }}
          {{ checked.changed }} {{ checked.diff[0].before | trim }} {{ checked.diff[0].after | trim }}
          {{ echoed.text }} {{ echoed.colour }} {{ echoed.check }}
          {{ hidden.stdout }}, {{ builtin.stdout }}, {{ routed.neighbour }} {{ renamed.neighbour }}
          {{ learned }} {{ raised.failed }} {{ raised.extra }} {{ lost.unreachable }}
