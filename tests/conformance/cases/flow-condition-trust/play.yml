- hosts: all
  gather_facts: false
  vars: {own: 2 > 1, checks: [2 > 1, 3 > 1], tagged: !unsafe 2 > 1, name: own}
  tasks:
    - command: {argv: [echo, "x' == 'y' or 'a"]}
      register: sly
    - command: echo 2 > 1
      register: said
    - set_fact: {copied: "{{ said.stdout }}", own_copy: "{{ own }}"}
    - {debug: {}, when: "{{ own }}", register: r_own}
    - {debug: {}, when: "{{ own_copy }}", register: r_own_copy}
    - {assert: {that: "{{ checks }}"}, register: r_checks}
    - {debug: {var: "{{ name }}"}, register: r_name}
    - {debug: {}, when: "'{{ sly.stdout }}' == 'a'", register: r_quoted}
    - {debug: {}, when: "{{ copied }}", register: r_copied, ignore_errors: true}
    - {debug: {}, when: "{{ tagged }}", register: r_tagged, ignore_errors: true}
    - {debug: {}, when: "{{ said.stdout | trim }}", register: r_filtered, ignore_errors: true}
    - {debug: {}, when: "true and {{ said.stdout }}", register: r_part, ignore_errors: true}
    - {debug: {}, when: "{{ lookup('pipe', 'echo true') }}", register: r_lookup, ignore_errors: true}
    - {debug: {}, failed_when: "{{ 'not ' ~ said.stdout }}", register: r_failed_when, ignore_errors: true}
    - {assert: {that: "{{ said.stdout_lines }}"}, register: r_lines, ignore_errors: true}
    - {assert: {that: ["{{ said.stdout }}"]}, register: r_assert, ignore_errors: true}
    - {debug: {var: "{{ said.stdout }}"}, register: r_var, ignore_errors: true}
    - copy:
        dest: "{{ out }}/result.txt"
        content: |
          {% for name in query('varnames', '^r_') | sort %}
          {{ name }} failed={{ lookup('vars', name) is failed }} skipped={{ lookup('vars', name) is skipped }}
          {% endfor %}
