- hosts: all
  gather_facts: false
  tasks:
    - fail:
      when: inventory_hostname == 'h1'
    - meta: clear_host_errors
    - shell: echo "same-play" >> {{ out }}/{{ inventory_hostname }}.log
- hosts: all
  gather_facts: false
  tasks:
    - shell: echo "next-play" >> {{ out }}/{{ inventory_hostname }}.log
