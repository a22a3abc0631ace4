- hosts: all
  gather_facts: false
  tasks:
    - block:
        - block:
            - fail:
              when: inventory_hostname == 'h1'
          always:
            - shell: echo "inner" >> {{ out }}/{{ inventory_hostname }}.log
        - shell: echo "between" >> {{ out }}/{{ inventory_hostname }}.log
      always:
        - include_tasks: cleanup.yml
    - shell: echo "after" >> {{ out }}/{{ inventory_hostname }}.log
- hosts: all
  gather_facts: false
  tasks:
    - shell: echo "second {{ ansible_play_hosts_all | join(',') }} {{ ansible_play_hosts | join(',') }}" >> {{ out }}/{{ inventory_hostname }}.log
