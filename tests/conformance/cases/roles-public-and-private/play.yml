- hosts: all
  gather_facts: false
  tasks:
    - shell: echo "before {{ hidden is defined }} {{ shared is defined }} {{ imported is defined }}" >> {{ out }}/{{ inventory_hostname }}.log
    - include_role: {name: private}
    - include_role: {name: public, public: true}
    - import_role: {name: static}
    - shell: echo "after {{ hidden is defined }} {{ shared is defined }} {{ shared_default }} {{ ansible_play_role_names | sort | join(',') }}" >> {{ out }}/{{ inventory_hostname }}.log
