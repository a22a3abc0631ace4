- hosts: all
  gather_facts: false
  roles:
    - group/nested
    - beside
    - role: "{{ playbook_dir }}/elsewhere/by_path"
    - from_config
    - name: shadowed
