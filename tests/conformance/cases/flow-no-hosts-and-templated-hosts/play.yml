- hosts: nobody
  gather_facts: false
  tasks:
    - fail:
- hosts: "{{ target | default('h2') }}"
  gather_facts: false
  tasks:
    - shell: echo "default" >> {{ out }}/{{ inventory_hostname }}.log
- hosts: [h2, "{{ first }}"]
  gather_facts: false
  vars: {first: h1}
  tasks:
    - shell: echo "list {{ ansible_play_hosts | join(',') }}" >> {{ out }}/{{ inventory_hostname }}.log
- hosts: all
  gather_facts: false
  tasks:
