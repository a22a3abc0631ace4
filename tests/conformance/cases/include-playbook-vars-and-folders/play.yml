- import_playbook: sub/inner.yml
  vars: {given: outer}
  when: inventory_hostname == 'h2'
- hosts: all
  gather_facts: false
  tasks:
    - shell: echo "top {{ playbook_dir | basename }} {{ place }} {{ given is defined }} {{ only_sub is defined }}" >> {{ out }}/{{ inventory_hostname }}.log
