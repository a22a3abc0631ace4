- hosts: all
  gather_facts: false
  tasks:
    - shell: echo x >> {{ out }}/a; test $(wc -l < {{ out }}/a) -ge 2
      retries: 4
      delay: 0
      register: no_until
    - shell: echo x >> {{ out }}/b
      until: false
      delay: 0
      register: default_retries
      ignore_errors: true
    - shell: echo x >> {{ out }}/c{{ item }}; wc -l < {{ out }}/c{{ item }}
      loop: [1, 3]
      register: each
      until: [each.rc == 0, each.stdout | int >= item]
      retries: "{{ 2 + 3 }}"
      delay: 0
    - command: /bin/false
      register: met_but_failed
      until: true
      ignore_errors: true
    - copy:
        dest: "{{ out }}/{{ inventory_hostname }}-until.json"
        content: >-
          {{ [no_until.attempts, default_retries.attempts, default_retries.failed, each.results | map(attribute='attempts') | list, met_but_failed.attempts, met_but_failed.failed] | to_json }}
