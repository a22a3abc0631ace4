- hosts: all
  gather_facts: false
  ignore_errors: true
  vars:
    passes: [check, first, second]
    keep: [changed, failed, skipped, matched, examined, ping, state, mode, match_groups]
  tasks:
    - copy: {dest: "{{ out }}/file", content: "one\n", mode: "0640"}
    - stat: "{{ item.0 }}"
      loop: "{{ [{'path': out ~ '/file'}, {'path': out ~ '/none'}] | product(passes) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: stat_runs
    - find: "{{ item.0 }}"
      loop: "{{ [{'paths': out, 'patterns': 'f*'}] | product(passes) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: find_runs
    - tempfile: "{{ item.0 }}"
      loop: "{{ [{'path': out}, {'path': out, 'state': 'directory'}] | product(passes) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: tempfile_runs
    - file: {path: "{{ item }}", state: absent}
      loop: "{{ tempfile_runs.results | selectattr('path', 'defined') | map(attribute='path') }}"
    - ping: "{{ item.0 }}"
      loop: "{{ [{'data': 'there'}] | product(passes) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: ping_runs
    - wait_for: "{{ item.0 }}"
      loop: "{{ [{'path': out ~ '/none', 'state': 'absent'}] | product(passes) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: wait_for_runs
    - wait_for_connection: "{{ item.0 }}"
      loop: "{{ [{'timeout': 60}] | product(passes) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: wait_for_connection_runs
    - copy:
        dest: "{{ out }}/{{ item }}.json"
        content: >-
          {{ lookup('vars', item ~ '_runs').results | map('dict2items') | map('selectattr', 'key', 'in', keep)
          | map('items2dict') | to_json }}
      loop: [stat, find, tempfile, ping, wait_for, wait_for_connection]
    - copy:
        dest: "{{ out }}/exists.json"
        content: "{{ stat_runs.results | map(attribute='stat.exists') | to_json }}"
