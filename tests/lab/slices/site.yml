- name: Sign in
  hosts: all
  gather_facts: false
  tasks:
    - name: Note each visit
      ansible.builtin.shell: echo {{ inventory_hostname }} >>visits
    - name: Write a file that can drift
      ansible.builtin.copy:
        content: "one of {{ groups.all | length }}"
        dest: ~/{{ inventory_hostname }}
