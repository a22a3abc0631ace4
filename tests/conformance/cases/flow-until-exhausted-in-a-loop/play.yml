- hosts: all
  gather_facts: false
  tasks:
    - command: "true"
      loop: [1, 2]
      register: excused
      until: false
      retries: 1
      delay: 0
      failed_when: false
    - command: "true"
      loop: [1, 2]
      register: mixed
      until: false
      retries: 1
      delay: 0
      failed_when: item == 2
      ignore_errors: true
    - command: "true"
      register: broken
      changed_when: false
      until: no_such_name
      retries: 1
      delay: 0
      failed_when: false
      ignore_errors: true
    - copy:
        dest: "{{ out }}/result.json"
        content: "{{ [excused.failed, mixed.failed, broken.failed] | to_json }}"
