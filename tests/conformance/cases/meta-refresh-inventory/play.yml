- hosts: all
  gather_facts: false
  tasks:
    - add_host: {name: dynamic, ansible_connection: local}
    - set_fact: {kept: fact}
    - lineinfile: {path: "{{ inventory_file }}", line: late ansible_connection=local}
    - meta: refresh_inventory
    - shell: echo "{{ groups.all | sort | join(',') }} {{ kept }}" >> {{ out }}/{{ inventory_hostname }}.log
- hosts: late
  gather_facts: false
  tasks:
    - shell: echo "arrived" >> {{ out }}/{{ inventory_hostname }}.log
