- hosts: all
  gather_facts: false
  max_fail_percentage: 25
  tasks:
    - fail:
      when: inventory_hostname == 'h1'
    - shell: echo "exactly-at-limit" >> {{ out }}/{{ inventory_hostname }}.log
    - block:
        - fail:
      rescue:
        - shell: echo "rescued" >> {{ out }}/{{ inventory_hostname }}.log
    - fail:
      when: inventory_hostname == 'h2'
    - shell: echo "past-limit" >> {{ out }}/{{ inventory_hostname }}.log
