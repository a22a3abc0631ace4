- hosts: web
  gather_facts: false
  tasks:
    - group_by: {key: first}
    - group_by: {key: first}
    - group_by: {key: second}
      changed_when: false
    - add_host: {name: "{{ item }}", groups: added}
      loop: [p, c, p2]
      register: added
    - add_host: {name: p, groups: added}
    - add_host: {name: q}
      changed_when: false
    - shell: echo "{{ added.results | map(attribute='changed') }} {{ group_names }}" >> {{ out }}/{{ inventory_hostname }}.log
      run_once: true
