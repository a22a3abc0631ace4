- hosts: all
  gather_facts: false
  tasks:
    - ping:
      ignore_unreachable: true
      register: first
    - copy: {dest: "{{ out }}/{{ inventory_hostname }}", content: "{{ first.unreachable | default(false) }}"}
      delegate_to: up
    - ping:
      ignore_errors: true
    - shell: echo "survivors {{ ansible_play_hosts | join(',') }}" >> {{ out }}/{{ inventory_hostname }}.log
