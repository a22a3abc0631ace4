- hosts: all
  gather_facts: false
  tasks:
    - block:
        - include_tasks: step.yml
          loop: [1, 2, 3]
      rescue:
        - shell: echo "rescued {{ item | default('no-item') }}" >> {{ out }}/{{ inventory_hostname }}.log
    - block:
        - include_tasks: absent.yml
      rescue:
        - shell: echo "missing-include" >> {{ out }}/{{ inventory_hostname }}.log
    - block:
        - debug: {msg: "{{ nope }}"}
      rescue:
        - shell: echo "undefined {{ ansible_failed_result.failed }}" >> {{ out }}/{{ inventory_hostname }}.log
