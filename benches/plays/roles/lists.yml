- name: Give a new system apt's lists, which one in service has
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - ansible.builtin.apt:
        update_cache: true
