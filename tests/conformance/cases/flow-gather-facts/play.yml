- hosts: h1
  gather_subset: [min]
  tasks:
    - shell: echo "{{ ansible_system }} {{ ansible_facts.system }} {{ hostvars.h2.ansible_system | default('unknown') }}" >> {{ out }}/{{ inventory_hostname }}.log
- hosts: all
  gather_facts: false
  tasks:
    - shell: echo "kept {{ ansible_system is defined }}" >> {{ out }}/{{ inventory_hostname }}.log
    - meta: clear_facts
    - shell: echo "cleared {{ ansible_system is defined }}" >> {{ out }}/{{ inventory_hostname }}.log
