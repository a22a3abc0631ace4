- hosts: all
  gather_facts: false
  vars:
    passes: [check, first, second]
    keep: [changed, skipped, rc, stdout, stderr, finished, started]
    commands:
      - {cmd: tee -a always, stdin: again, chdir: "{{ out }}"}
      - {cmd: touch made, creates: made, chdir: "{{ out }}"}
      - {cmd: rm made, removes: made, chdir: "{{ out }}"}
    lines:
      - {cmd: echo again >>piped, chdir: "{{ out }}"}
      - {cmd: echo once >>guarded, creates: "{{ out }}/guarded", chdir: "{{ out }}"}
    scripts:
      - {cmd: note.sh noted, chdir: "{{ out }}"}
      - {cmd: note.sh once, creates: "{{ out }}/once", chdir: "{{ out }}"}
  tasks:
    - command:
      args: "{{ item.0 }}"
      loop: "{{ commands | product(passes) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: command_runs
    - shell:
      args: "{{ item.0 }}"
      loop: "{{ lines | product(passes) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: shell_runs
    - script:
      args: "{{ item.0 }}"
      loop: "{{ scripts | product(passes) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: script_runs
    - raw: echo again >>{{ out }}/raw
      loop: "{{ passes }}"
      check_mode: "{{ item == 'check' }}"
      register: raw_runs
    - command: echo job
      async: 60
      poll: 0
      register: job
    - async_status: {jid: "{{ job.ansible_job_id }}"}
      register: status
      until: status is finished
      retries: 60
      delay: 1
    - async_status: "{{ item.0 }}"
      loop: "{{ [{'jid': job.ansible_job_id}] | product(passes) }}"
      check_mode: "{{ item.1 == 'check' }}"
      register: async_status_runs
    - copy:
        dest: "{{ out }}/{{ item }}.json"
        content: >-
          {{ lookup('vars', item ~ '_runs').results | map('dict2items') | map('selectattr', 'key', 'in', keep)
          | map('items2dict') | to_json }}
      loop: [command, shell, script, raw, async_status]
