- hosts: all
  gather_facts: false
  tasks:
    - block:
        - shell: mkdir {{ out }}/lock && sleep 0.2 && rmdir {{ out }}/lock
      throttle: 1
    - shell: echo "done" >> {{ out }}/{{ inventory_hostname }}.log
