# Every command adds a line of its own to its host's file `ran`.
- name: Roll
  hosts: all
  serial: [1, 3]
  order: shuffle
  gather_facts: true
  gather_subset: [min]
  vars:
    own: "work/{{ inventory_hostname }}"
    ran: ">>{{ own }}/ran"
  tasks:
    - file: {path: "{{ own }}", state: directory}
    - set_fact: {lot: "{{ 1000000000 | random }}"}
    - shell: echo first {{ ran }}; echo {{ lot }}
      register: first
    - shell: sleep 0.01; echo item {{ item }} {{ ran }}; echo {{ item * 2 }}
      loop: [1, 2, 3, 4]
      register: doubled
      notify: restart
    - copy:
        content: "{{ doubled.results | map(attribute='stdout') | join(' ') }} {{ ansible_facts.user_id }}"
        dest: "{{ own }}/settings"
      notify: reload
    - include_tasks: part.yml
      loop: [x, y]
      loop_control: {loop_var: part}
    - meta: flush_handlers
    - block:
        - shell: echo fails {{ ran }}; exit 3
      rescue:
        - shell: echo rescued {{ ansible_failed_result.rc }} {{ ran }}
      always:
        - shell: echo always {{ ran }}
          become: true
    - shell: n=$(($(grep -c try {{ own }}/ran) + 1)); echo try $n {{ ran }}; echo $n
      register: tried
      until: tried.stdout == '3'
      retries: 5
      delay: 0
    - shell: touch {{ own }}/made; sleep 0.01; echo made {{ tried.attempts }} {{ ran }}; echo new
      args: {creates: "{{ own }}/made"}
      register: made
    - shell: echo batch of {{ ansible_play_batch | length }} >>work/batches; echo shared
      run_once: true
      register: once
    - lineinfile: {path: "{{ own }}/settings", line: "{{ made.stdout }} {{ once.stdout }}"}
      notify: reload
    - assert: {that: first.stdout == lot | string}
    - group_by: {key: rolled}
  handlers:
    - name: restart
      shell: echo restart $(grep -c restart {{ own }}/ran) {{ ran }}
    - name: reload
      shell: echo reload $(grep -c reload {{ own }}/ran) {{ ran }}

- name: Finish
  hosts: rolled
  strategy: free
  gather_facts: false
  tasks:
    - raw: echo last {{ item }} {{ doubled.results | length }} >>work/{{ inventory_hostname }}/ran
      loop: [1, 2]
    - shell: echo delegated >>work/{{ inventory_hostname }}/ran
      delegate_to: n1
