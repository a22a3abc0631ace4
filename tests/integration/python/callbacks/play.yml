- name: Nobody
  hosts: "!all"
  gather_facts: false

- name: Everything
  hosts: all
  gather_facts: false
  vars: {word: one}
  roles: [greeter]
  tasks:
    - name: Say {{ word }}
      command: echo {{ word }}
      notify: Tidy
      tags: [said]
    - {name: Skip, debug: {msg: never}, when: false}
    - name: Loop
      command: test {{ item }} = a
      loop: [a, b, c]
      when: item != "c"
      ignore_errors: true
    - {name: Retry, command: "true", register: tried, until: tried.attempts == 2, delay: 0}
    - {name: Write, copy: {content: "new\n", dest: "{{ playbook_dir }}/written"}, diff: true}
    - {name: Hide, command: echo hidden-word, no_log: true}
    - {name: Delegate, debug: {msg: there}, delegate_to: localhost}
    - include_tasks: more.yml
    - {name: Count, set_stats: {data: {answer: 42}}}
  handlers:
    - {name: Tidy, debug: {msg: tidied}}

- name: Fatal
  hosts: all
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - {name: Break, fail: {msg: broken}}
