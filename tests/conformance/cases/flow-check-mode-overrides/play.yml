- hosts: all
  gather_facts: false
  tasks:
    - copy: {dest: "{{ out }}/predicted", content: x}
      check_mode: true
      register: predicted
      notify: react
    - command: touch {{ out }}/skipped
      check_mode: true
      register: skipped
    - command: touch {{ out }}/guarded creates={{ out }}/guarded
      check_mode: true
      register: guarded
    - shell: echo "{{ predicted.changed }} {{ skipped is skipped }} {{ guarded.changed }} {{ ansible_check_mode }}" >> {{ out }}/{{ inventory_hostname }}.log
  handlers:
    - name: react
      shell: echo "handler" >> {{ out }}/{{ inventory_hostname }}.log
- hosts: all
  gather_facts: false
  check_mode: true
  tasks:
    - file: {path: "{{ out }}/absent", state: directory}
    - shell: echo "forced {{ ansible_check_mode }}" >> {{ out }}/{{ inventory_hostname }}.log
      check_mode: false
