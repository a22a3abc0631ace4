- hosts: all
  gather_facts: false
  tasks:
    - group_by: {key: "kind {{ 'odd' if inventory_hostname != 'h2' else 'even' }}", parents: [kinds]}
    - add_host: {name: "new{{ item }}:2200", groups: "added, kinds", ansible_connection: local, from: "{{ inventory_hostname }}"}
      loop: [1, 2]
    - add_host: {name: h2, extra: set}
    - add_host: {name: h2, extra: set}
- hosts: kinds
  gather_facts: false
  tasks:
    - shell: echo "{{ group_names | join(',') }} {{ level }} {{ from | default('-') }} {{ extra | default('-') }} {{ groups.ungrouped | length }}" >> {{ out }}/{{ inventory_hostname }}.log
