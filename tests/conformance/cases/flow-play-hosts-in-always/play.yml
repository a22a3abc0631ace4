- hosts: all
  gather_facts: false
  tasks:
    - block:
        - fail:
          when: inventory_hostname == 'a'
        - shell: echo "body {{ ansible_play_hosts }}" >> {{ out }}/{{ inventory_hostname }}.log
      always:
        - shell: echo "always {{ ansible_play_batch }}" >> {{ out }}/{{ inventory_hostname }}.log
    - block:
        - fail:
          when: inventory_hostname == 'b'
      rescue:
        - shell: echo "rescue {{ ansible_play_hosts }}" >> {{ out }}/{{ inventory_hostname }}.log
