- hosts: all
  gather_facts: false
  ignore_errors: true
  tasks:
    - command: "echo #a \"\\$b\" $MOOD ${MOOD}s '$MOOD' $UNSET"
      environment: {MOOD: calm}
      register: words
    - command: {cmd: echo $MOOD ~, expand_argument_vars: false}
      environment: {MOOD: calm}
      register: unexpanded
    - command: {cmd: wc -c, stdin: abc, stdin_add_newline: false}
      register: no_newline
    - shell: echo out; echo err >&2; exit 3
      register: failing
    - command: /etc/passwd
      register: not_a_program
    - command: pwd chdir=/nonexistent
      register: no_folder
    - command: pwd
      register: default_folder
    - command: echo removes=/nonexistent
      register: nothing_to_remove
    - command: echo
      check_mode: true
      register: unforeseen
    - command: echo creates=/nonexistent
      check_mode: true
      register: foreseen
    - command: echo creates=/etc
      check_mode: true
      register: needless
    - raw: echo one; echo two
      register: plain
    - raw: exit 5
      register: plain_failing
    - script: "'two words.sh' 'a b' $((1 + 1))"
      register: scripted
    - script: {cmd: bare x, executable: bash}
      register: interpreted
    - script: bare
      check_mode: true
      register: script_unforeseen
    - ping: {data: hello}
      register: pinged
    - async_status: {jid: j1.1}
      register: no_job
    - set_fact:
        seen: "{{ seen | default({}) | combine({item: brief}) }}"
      vars:
        result: "{{ lookup('vars', item) }}"
        brief: "{{ [result.rc | default(none), result.stdout | default(''), result is changed, result is failed, result is skipped] }}"
      loop: [words, unexpanded, no_newline, failing, not_a_program, no_folder, nothing_to_remove, unforeseen, foreseen,
             needless, plain, plain_failing, scripted, interpreted, script_unforeseen, no_job]
    - command: tee {{ out }}/solo.json
      args:
        stdin: |-
          {{ {
            'seen': seen,
            'keys': failing.keys() | reject('in', ['exception', 'ansible_facts', 'warnings']) | sort,
            'messages': [nothing_to_remove.msg, unforeseen.msg, needless.msg, no_job.msg, pinged.ping],
            'stderr': [failing.stderr_lines, scripted.stderr],
            'in_playbook_dir': default_folder.stdout == playbook_dir,
          } | to_json }}
