- hosts: all
  gather_facts: false
  tasks:
    - {command: "false", register: broke, ignore_errors: true}
    - {command: "false", register: excused, failed_when: false}
    - {debug: {msg: "{{ 1 / item }}"}, loop: [0, 1], register: divided, ignore_errors: true}
    - {stat: {path: "{{ item }}", get_mime: false}, loop: [/nowhere], register: looked}
    - {stat: {path: /nowhere}, register: single}
    - {debug: {var: nothing_here}, register: shown}
    - {add_host: {name: "{{ item }}"}, loop: [new, new], register: added}
    - name: A label may use the item's own result, and must be defined
      command: echo {{ item }}
      loop: [runs, skipped]
      when: item == 'runs'
      loop_control: {label: "{{ labelled.stdout }}"}
      register: labelled
      ignore_errors: true
    - {action: {module: debug, args: "{{ {'msg': 7} }}"}, register: nested}
    - {set_stats: {data: {n: 1}, aggregate: perhaps}, register: stats}
    - {file: {path: /nowhere, state: touch, owner: no-such-account}, check_mode: true, register: early}
    - {file: {path: /bin/sh, _diff_peek: true}, register: peeked}
    - file: {path: "{{ out }}/linked", state: directory}
    - file: {path: "{{ out }}/linked/more", src: "{{ playbook_dir }}/more", state: link}
    - include_vars: {dir: "{{ out }}/linked"}
    - file: {path: "{{ out }}/linked", state: absent}
    - template: {src: more/main.yml, dest: "{{ out }}/encoded", output_encoding: ""}
    - copy:
        dest: "{{ out }}/details.json"
        content: "{{ details | to_nice_json }}"
      vars:
        details:
          exceptions: "{{ ([broke, excused] + divided.results) | map(attribute='exception', default='none') | map('string') | list }}"
          suppressed: "{{ excused.failed_when_suppressed_exception is defined }}"
          arguments: "{{ ['path', 'get_mime', 'get_checksum', 'follow'] | map('extract', looked.results[0].invocation.module_args) | list }}"
          single: "{{ single.invocation is defined }}"
          undefined: "{{ shown.nothing_here }}"
          added: "{{ added.results | map(attribute='changed') | list }}"
          labelled: "{{ labelled.results | select('failed') | map(attribute='item') | list }}"
          nested: "{{ nested.msg }}"
          aggregate: "{{ stats.ansible_stats.aggregate }}"
          warned: "{{ 'failed to look up user' in early.warnings[0] }}"
          binary: "{{ peeked.appears_binary }}"
          through_link: "{{ through_link }}"
