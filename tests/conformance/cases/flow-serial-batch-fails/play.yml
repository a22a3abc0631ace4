- hosts: all
  gather_facts: false
  serial: 2
  tasks:
    - shell: echo "start" >> {{ out }}/{{ inventory_hostname }}.log
    - fail:
      when: inventory_hostname in ['h1', 'h2']
