- hosts: a
  gather_facts: false
  vars:
    # True, and leaves a trace each time that it is evaluated.
    traced: "{{ lookup('pipe', 'echo evaluated >>a.ran') == '' }}"
  tasks:
    - {meta: clear_facts, when: traced}
    - {meta: clear_host_errors, when: traced}
    - {meta: end_batch, when: not traced}
    - {meta: end_host, when: not traced}
    - {meta: end_play, when: not traced}
    - {meta: flush_handlers, when: traced}
    - {meta: noop, when: traced}
    - {meta: refresh_inventory, when: traced}
    - {meta: reset_connection, when: traced}
    - {include_role: {name: extra}, when: traced}
    - {include_tasks: more.yml, when: traced}
    - {set_fact: {colour: blue, cacheable: true}, when: traced}
    - {include_vars: vars.yml, when: traced}
    - {getent: {database: group, key: root}, when: traced}
    - {add_host: {name: db1, groups: databases, port: 5432}, when: traced}
    - {group_by: {key: ready, parents: fleet}, when: traced}
    - {set_stats: {data: {rounds: "{{ item }}"}}, loop: [1, 2], when: traced}
    - {name: Check, command: test -e healthy}
    - name: Use
      shell: >-
        echo {{ colour }} {{ ansible_facts.colour }} {{ origin }} {{ getent_group | first }}
        {{ groups.databases[0] }} {{ hostvars.db1.port }} {{ groups.ready[0] }} {{ groups.fleet[0] }}
        {{ of_role }} {{ of_file }} >>a.ran
