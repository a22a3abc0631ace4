- hosts: all
  gather_facts: false
  tasks:
    - shell: sleep 1; echo finished; exit {{ item }}
      async: 60
      poll: 0
      loop: [0, 3]
      register: jobs
    - async_status: {jid: "{{ item.ansible_job_id }}"}
      loop: "{{ jobs.results }}"
      register: state
      until: state is finished
      retries: 60
      delay: 1
      ignore_errors: true
    - copy:
        dest: "{{ out }}/{{ inventory_hostname }}-async.json"
        content: >-
          {{ [state.results | map(attribute='rc') | list, state.results | map(attribute='stdout') | list, state.results | map(attribute='failed') | list, jobs.results[0] is started] | to_json }}
