- hosts: all
  gather_facts: false
  connection: local
  tasks:
    - shell: echo "keyword {{ ansible_host }} {{ ansible_connection }}" >> {{ out }}/{{ inventory_hostname }}.log
- hosts: all
  gather_facts: false
  connection: ssh
  tasks:
    - shell: echo "variable-wins" >> {{ out }}/{{ inventory_hostname }}.log
      vars: {ansible_connection: local}
    - shell: echo "delegated" >> {{ out }}/{{ inventory_hostname }}.log
      delegate_to: localhost
