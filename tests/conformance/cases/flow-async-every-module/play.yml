- hosts: all
  gather_facts: false
  tasks:
    - {wait_for: {path: "{{ out }}/never"}, async: 1, poll: 0, register: late}
    - {command: sleep 60, async: 1, poll: 0, register: late_command}
    - {wait_for: {path: "{{ out }}/second"}, async: 60, poll: 0, register: waiting}
    - {async_status: {jid: "{{ waiting.ansible_job_id }}"}, register: early}
    - lineinfile: {path: "{{ out }}/{{ item }}", line: "{{ item }}", create: true}
      loop: [first, second]
      async: 60
      poll: 0
      register: looped
    - {file: {path: "{{ out }}/absent", state: file}, async: 60, poll: 0, register: failing}
    - {file: {path: "{{ out }}/checked", state: directory}, async: 60, poll: 0, register: checked, check_mode: true}
    - {command: {cmd: "false", creates: /}, async: 60, poll: 0, register: needless}
    - {command: {cmd: echo whole, strip_empty_ends: false}, async: 60, poll: 0, register: whole}
    - {getent: {database: passwd, key: root}, async: 60, poll: 0, register: facts}
    - {copy: {dest: "{{ out }}/copied", content: ""}, async: 60, poll: 0, register: refused, ignore_errors: true}
    - async_status: {jid: "{{ item.ansible_job_id }}"}
      loop: "{{ looped.results + [failing, checked, needless, whole, waiting, late, late_command] }}"
      register: ended
      until: ended is finished
      retries: 600
      delay: 0.1
      ignore_errors: true
    - {async_status: {jid: "{{ facts.ansible_job_id }}"}, register: got, until: got is finished, retries: 600, delay: 0.1}
    - async_status: {jid: "{{ waiting.ansible_job_id }}", mode: cleanup}
    - {async_status: {jid: "{{ waiting.ansible_job_id }}"}, register: gone, ignore_errors: true}
    - copy:
        dest: "{{ out }}/seen.json"
        content: |-
          {{ {
            'started': [waiting is changed, waiting is started, waiting is finished, early is finished],
            'changed': ended.results | map(attribute='changed') | list,
            'failed': ended.results | map(attribute='failed') | list,
            'messages': [ended.results[0].msg, ended.results[-2].msg, ended.results[-1].msg, gone.msg],
            'whole': [ended.results[5].cmd, ended.results[5].stdout],
            'facts': ansible_facts.getent_passwd.root[1],
            'refused': 'This action (copy) does not support async.' in refused.msg,
          } | to_json }}
