- hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - block:
        - fail:
          when: inventory_hostname != 'h3'
      rescue:
        - fail:
          when: inventory_hostname == 'h1'
        - shell: echo "rescued" >> {{ out }}/{{ inventory_hostname }}.log
    - shell: echo "after" >> {{ out }}/{{ inventory_hostname }}.log
- hosts: all
  gather_facts: false
  strategy: host_pinned
  tasks:
    - shell: echo "pinned" >> {{ out }}/{{ inventory_hostname }}.log
