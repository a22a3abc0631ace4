# One batch for each host.
- hosts: all
  gather_facts: false
  serial: 1
  tasks:
    - debug: {msg: "greeted {{ inventory_hostname }}, one of {{ ansible_play_hosts | length }}"}
