- hosts: all
  gather_facts: false
  ignore_errors: true
  vars:
    passes: [check, first, second]
    keep: [changed, failed, skipped, msg, ansible_facts, ansible_stats, add_group, parent_groups, user_input]
  tasks:
    - debug: "{{ item.0 }}"
      loop: "{{ [{'msg': 'seen'}, {'msg': 'unseen', 'verbosity': 1}] | product(passes) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: debug_runs
    - assert: "{{ item.0 }}"
      loop: "{{ [{'that': true}, {'that': false}] | product(passes) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: assert_runs
    - fail: "{{ item.0 }}"
      loop: "{{ [{'msg': 'stop'}] | product(passes) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: fail_runs
    - set_fact: {colour: blue}
      loop: "{{ passes }}"
      check_mode: "{{ item == 'check' }}"
      register: set_fact_runs
    - set_stats: "{{ item.0 }}"
      loop: "{{ [{'data': {'count': 1}}] | product(passes) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: set_stats_runs
    - include_vars:
      args: "{{ item.0 }}"
      loop: "{{ [{'file': 'more.yml'}] | product(passes) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: include_vars_runs
    - pause: "{{ item.0 }}"
      loop: "{{ [{'seconds': 1}] | product(passes) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: pause_runs
    - {add_host: {name: added, groups: new}, register: add_host_check, check_mode: true}
    - {add_host: {name: added, groups: new}, register: add_host_first}
    - {add_host: {name: added, groups: new}, register: add_host_second}
    - {group_by: {key: blue}, register: group_by_check, check_mode: true}
    - {group_by: {key: blue}, register: group_by_first}
    - {group_by: {key: blue}, register: group_by_second}
    - set_fact:
        add_host_runs: {results: "{{ [add_host_check, add_host_first, add_host_second] }}"}
        group_by_runs: {results: "{{ [group_by_check, group_by_first, group_by_second] }}"}
    - copy:
        dest: "{{ out }}/{{ item }}.json"
        content: >-
          {{ lookup('vars', item ~ '_runs').results | map('dict2items') | map('selectattr', 'key', 'in', keep)
          | map('items2dict') | to_json }}
      loop: [debug, assert, fail, set_fact, set_stats, include_vars, pause, add_host, group_by]
