- hosts: all
  gather_facts: false
  vars_files: [parts.yml]
  tasks:
    - copy: {dest: "{{ out }}/result.json", content: "{{ [port, user] | to_json }}"}
