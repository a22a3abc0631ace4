- hosts: all
  gather_facts: false
  tasks:
    - command: echo {{ inventory_hostname }}
      run_once: true
      register: once
    - set_fact: {chosen: "{{ inventory_hostname }}"}
      run_once: true
    - command: echo never
      run_once: true
      when: inventory_hostname == 'h2'
      register: conditional
    - shell: echo "{{ once.stdout }} {{ chosen }} {{ conditional is skipped }}" >> {{ out }}/{{ inventory_hostname }}.log
    - fail:
      run_once: true
    - shell: echo "not-reached" >> {{ out }}/{{ inventory_hostname }}.log
