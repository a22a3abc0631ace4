- hosts: all
  gather_facts: false
  vars: {ansible_facts_modules: [one, two]}
  tasks:
    - gather_facts: {parallel: false}
    - copy: {dest: "{{ out }}/result.json", content: "{{ ansible_facts.rack | to_json }}"}
