- hosts: all
  gather_facts: false
  tasks:
    - raw: echo ran creates=/
      register: bootstrap
    - copy:
        content: "{{ bootstrap.stdout | trim }}"
        dest: "{{ out }}/{{ inventory_hostname }}"
