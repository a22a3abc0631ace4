- hosts: all
  gather_facts: false
  tasks:
    - shell: echo "start" >> {{ out }}/{{ inventory_hostname }}.log
      notify: note
    - block:
        - meta: end_host
          when: inventory_hostname == 'h2'
      always:
        - shell: echo "always" >> {{ out }}/{{ inventory_hostname }}.log
    - shell: echo "rest {{ ansible_play_hosts | join(',') }}" >> {{ out }}/{{ inventory_hostname }}.log
  handlers:
    - name: note
      shell: echo "handler" >> {{ out }}/{{ inventory_hostname }}.log
- hosts: all
  gather_facts: false
  tasks:
    - shell: echo "next-play" >> {{ out }}/{{ inventory_hostname }}.log
