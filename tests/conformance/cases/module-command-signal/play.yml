- hosts: all
  gather_facts: false
  tasks:
    - shell: kill -9 $$
      register: killed
      ignore_errors: true
    - copy:
        dest: "{{ out }}/killed.json"
        content: "{{ [killed.rc, killed is changed, killed is failed] | to_json }}"
