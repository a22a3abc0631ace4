- hosts: all
  gather_facts: false
  vars: {ansible_system: play}
  tasks:
    - shell: echo "before {{ ansible_kernel }}" >> {{ out }}/{{ inventory_hostname }}.log
    - setup: {gather_subset: [min]}
    - shell: echo "after {{ ansible_system }} {{ ansible_facts.system }} {{ ansible_kernel == 'inventory' }}" >> {{ out }}/{{ inventory_hostname }}.log
