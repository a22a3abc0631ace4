# Nothing may be loaded into the machine's kernel, so the module is declared to be built in.
- hosts: all
  gather_facts: false
  tasks:
    - shell: d=/lib/modules/$(uname -r); mkdir -p $d; echo kernel/net/some-module.ko >$d/modules.builtin
    - modprobe: {name: some_module, params: "{{ item }}", persistent: present}
      loop: [a=1, a=1, a=2]
      register: runs
    - command: cat /etc/modules-load.d/some_module.conf /etc/modprobe.d/some_module.conf
      register: files
    - modprobe: {name: missing}
      register: missing
      ignore_errors: true
    - assert:
        that:
          - runs.results | map(attribute='changed') | list == [true, false, true]
          - files.stdout_lines == ['some_module', '#options some_module a=1', 'options some_module a=2']
          - "'not found' in missing.msg"
