# Writes every fact to {{ out }}/{{ by }}.json.
- hosts: all
  gather_facts: false
  tasks:
    - setup:
      register: gathered
    - copy:
        dest: "{{ out }}/{{ by }}.json"
        content: "{{ gathered.ansible_facts | to_json }}"
