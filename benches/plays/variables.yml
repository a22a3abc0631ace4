# Tasks that use only variables, groups and hostvars, and so need no connection.
- hosts: all
  gather_facts: false
  vars:
    leader: "{{ groups.control | first }}"
    successor: "{{ groups.all[(number + 1) % (groups.all | length)] }}"
  tasks:
    - set_fact:
        label: "{{ rack }}-{{ inventory_hostname }}"
        endpoint: "https://{{ hostvars[leader].ansible_host }}:6443"
    - set_fact: {duty: work}
      when: inventory_hostname in groups.workers
    - set_fact: {duty: lead}
      when: "'control' in group_names"
    - set_fact: {next_label: "{{ hostvars[successor].label }}"}
    - set_fact:
        servers: "{{ groups.control | map('extract', hostvars, 'ansible_host') | join(',') }}"
    - assert:
        that:
          - next_label.endswith(successor)
          - ansible_play_hosts | length == groups.all | length
        quiet: true
    - debug: {msg: "{{ label }} is to {{ duty }} at {{ endpoint }}"}
    - debug:
        msg: "{{ groups.all | map('extract', hostvars, 'rack') | unique | length }} racks"
      run_once: true
