- hosts: all
  gather_facts: false
  order: reverse_inventory
  serial: 1
  tasks:
    - shell: echo "reverse {{ inventory_hostname }}" >> {{ out }}/all.log
- hosts: all
  gather_facts: false
  order: sorted
  serial: 2
  tasks:
    - shell: echo "sorted {{ ansible_play_batch | join(',') }}" >> {{ out }}/all.log
      run_once: true
- hosts: all
  gather_facts: false
  order: reverse_sorted
  tasks:
    - shell: echo "reverse_sorted {{ inventory_hostname }}" >> {{ out }}/all.log
      throttle: 1
