- hosts: all
  gather_facts: false
  module_defaults:
    sysvinit: {not_a_parameter: 1}
  tasks:
    - service: {name: no-such-service, state: started, use: sysvinit}
      register: managed
      ignore_errors: true
    - copy: {dest: "{{ out }}/passed-on", content: "{{ 'not_a_parameter' in managed.msg }}"}
