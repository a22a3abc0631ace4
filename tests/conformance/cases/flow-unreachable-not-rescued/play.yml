- hosts: all
  gather_facts: false
  tasks:
    - block:
        - ping:
        - fail:
          when: inventory_hostname == 'bad'
      always:
        - shell: echo always >> {{ out }}/{{ inventory_hostname }}.log
          delegate_to: up
- hosts: all
  gather_facts: false
  tasks:
    - shell: echo "second {{ ansible_play_hosts | join(',') }}" >> {{ out }}/{{ inventory_hostname }}.log
