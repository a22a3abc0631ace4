- hosts: all
  gather_facts: false
  tasks:
    - command: /bin/false
      register: a
      failed_when: [a.rc == 1, a.stdout == 'never']
    - command: /bin/true
      register: b
      changed_when: false
      failed_when: b is not changed
      ignore_errors: "{{ 1 == 1 }}"
    - command: /bin/true
      register: c
      failed_when: nope.deeper
      ignore_errors: true
    - fail:
      register: d
      failed_when: false
    - debug:
      when: nope
      register: e
      ignore_errors: true
    - copy:
        dest: "{{ out }}/{{ inventory_hostname }}-results.json"
        content: >-
          {{ [a.failed, a.failed_when_result, a.changed, b.failed, b.changed, c is failed, d is failed, e is failed] | to_json }}
