- hosts: all
  gather_facts: false
  tasks:
    - debug:
      notify: never needed
    - shell: echo "before" >> {{ out }}/{{ inventory_hostname }}.log
      notify: absent
    - shell: echo "after" >> {{ out }}/{{ inventory_hostname }}.log
