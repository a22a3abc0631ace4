- hosts: all
  gather_facts: false
  tasks:
    - shell: |
        exec > >(sleep 0.3; while read -r line; do echo "seen $line"; done)
        seq 2000
        echo FINISHED
      args: {executable: /bin/bash}
      register: filtered
    - shell: echo early; (sleep 30; echo late) &
      register: daemon
    - shell: echo one; echo two >/dev/stdout; echo three >/dev/stderr; echo four >/dev/stderr
      register: reopened
    - shell: printf '10%%\r50%%\r\ndone\vtab\fform\034file\302\205next\342\200\250line\n\n'
      register: breaks
    - shell: printf 'a\rb\n\n' | tee /dev/stderr
      args: {strip_empty_ends: false}
      register: untrimmed
    - copy:
        dest: "{{ out }}/seen"
        content: |
          {{ filtered.stdout_lines | length }} {{ filtered.stdout_lines[-1] }}
          {{ daemon.stdout_lines | to_json }}
          {{ reopened.stdout_lines | to_json }} {{ reopened.stderr_lines | to_json }}
          {{ breaks.stdout_lines | to_json }}
          {{ untrimmed.stdout_lines | to_json }} {{ untrimmed.stderr_lines | to_json }}
