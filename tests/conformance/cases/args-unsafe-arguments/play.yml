- hosts: all
  gather_facts: false
  tasks:
    - command: !unsafe echo {{ 6 * 7 }} chdir=/
      register: r_command
    - shell: !unsafe pwd; echo {{.Name}} chdir=/
      register: r_shell
    - action: !unsafe command echo {{ 6 * 7 }}
      register: r_action
    - action: {module: !unsafe "command echo {{ 6 * 7 }}", chdir: /}
      register: r_module
    - debug: !unsafe msg="{{ 6 * 7 }}"
      register: r_pairs
    - debug: !unsafe msg=\x7b\x7b6*7\x7d\x7d
      register: r_escaped
    - assert: !unsafe that=2>1
      register: r_assert
      ignore_errors: true
    - copy:
        dest: "{{ out }}/result.txt"
        content: |
          {{ [r_command, r_shell, r_action, r_module] | map(attribute='stdout') | to_json }}
          {{ r_pairs.msg }} {{ r_escaped.msg }} {{ r_assert is failed }}
