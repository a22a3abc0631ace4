- hosts: all
  gather_subset: [min]
  tasks:
    - shell: echo "{{ ansible_system is defined }} {{ ansible_facts.system }}" >> {{ out }}/{{ inventory_hostname }}.log
- hosts: all
  gather_subset: [min]
  tasks:
    - shell: echo "{{ lookup('config', 'DEFAULT_GATHERING') }} {{ ansible_config_file }}" >> {{ out }}/{{ inventory_hostname }}.log
