- hosts: all
  gather_facts: false
  tasks:
    - shell: echo "{{ where | default('-') }} {{ ansible_play_hosts | join(',') }} {{ ansible_forks }} {{ ansible_verbosity }} {{ ansible_diff_mode }} {{ ansible_user }}" >> {{ out }}/{{ inventory_hostname }}.log
