- hosts: a
  gather_facts: false
  tasks:
    - shell: echo "{{ ansible_host }} {{ ansible_delegated_vars.c.own }} {{ own | default('none') }}" >> {{ out }}/{{ inventory_hostname }}.log
      delegate_to: c
