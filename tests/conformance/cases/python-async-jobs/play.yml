- hosts: all
  gather_facts: false
  environment: {MARK: here}
  tasks:
    - {gate: {path: "{{ out }}/never"}, async: 1, poll: 0, register: late}
    - gate: {path: "{{ out }}/go", fails: "{{ item }}"}
      loop: [false, true]
      async: 60
      poll: 0
      register: looped
    - {script_gate: {word: hello}, async: 60, poll: 0, register: scripted}
    - {script_gate: {word: hello}, async: 60, poll: 1, register: polled}
    - {async_status: {jid: "{{ looped.results[0].ansible_job_id }}"}, register: early}
    - copy: {dest: "{{ out }}/go", content: ""}
    - async_status: {jid: "{{ item.ansible_job_id }}"}
      loop: "{{ looped.results + [scripted, late] }}"
      register: ended
      until: ended is finished
      retries: 600
      delay: 0.1
      ignore_errors: true
    - copy:
        dest: "{{ out }}/seen.json"
        content: |-
          {{ {
            'early': early is finished,
            'warned': 'junk after the JSON data: afterthought' in polled.warnings | join,
            'changed': ended.results | map(attribute='changed') | list,
            'failed': ended.results | map(attribute='failed') | list,
            'detail': ended.results | map(attribute='detail', default='') | list,
            'msg': ended.results | map(attribute='msg', default='') | list,
          } | to_json }}
