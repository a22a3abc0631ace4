- hosts: all
  gather_facts: false
  tasks:
    - command: test {{ item }} -ne 2
      loop: [1, 2, 3]
      register: mixed
      ignore_errors: true
    - debug:
      loop: []
      register: empty
    - debug:
      loop: [1, 2]
      when: false
      register: none_run
    - debug:
      loop: "{{ nope }}"
      when: nope is defined
      register: undefined_list
    - debug:
      loop: text
      register: not_a_list
      ignore_errors: true
    - copy:
        dest: "{{ out }}/{{ inventory_hostname }}-loops.json"
        content: >-
          {{ [mixed.results | map(attribute='rc') | list, mixed.failed, mixed.changed, mixed.msg, empty.skipped, empty.results, none_run.skipped, none_run.results | map(attribute='item') | list, undefined_list is skipped, not_a_list is failed] | to_json }}
