- hosts: all
  gather_facts: false
  tasks:
    - debug:
      changed_when: item == 2
      loop: [1, 2]
      notify: [included, inside import, looping]
    - block:
        - command: /bin/true
      notify: from block
  handlers:
    - name: included
      include_tasks: steps.yml
    - import_tasks: handlers.yml
    - name: looping
      shell: echo "loop {{ item }}" >> {{ out }}/{{ inventory_hostname }}.log
      loop: [a, b]
      register: looped
    - name: from block
      shell: echo "block {{ looped.results | length }}" >> {{ out }}/{{ inventory_hostname }}.log
