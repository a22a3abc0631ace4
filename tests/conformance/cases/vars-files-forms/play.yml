- hosts: all
  gather_facts: false
  vars: {folder: settings}
  vars_files:
    - "{{ folder }}/base.yml"
    - "{{ next_file }}"
    - ["{{ folder }}/{{ inventory_hostname }}.yml", "{{ folder }}/fallback.yml"]
    - in_vars_folder.yml
    - empty.yml
  tasks:
    - shell: echo "{{ chained }} {{ own }} {{ found }} {{ hostvars[inventory_hostname].own is defined }}" >> {{ out }}/{{ inventory_hostname }}.log
