- name: Deploy
  hosts: all:nobody
  serial: 1
  gather_facts: false
  vars:
    trace: "echo >>{{ inventory_hostname }}.ran"
  tasks:
    - name: Fetch
      shell: "{{ trace }} fetch; echo fetched-$((6 * 7))-sesame"
      register: api_token
      notify: Restart
    - set_fact: {sizes: {1: 0.5, day: 2026-01-02}}
    - name: Install
      shell: "{{ trace }} {{ item }}; echo {{ item }} is in; test ! -e {{ inventory_hostname }}.{{ item }}"
      loop: [one, two, three]
      retries: 1
      delay: 0
    - name: Use
      shell: "{{ trace }} {{ api_token.stdout }} {{ sizes[1] }} {{ sizes.day }}"
  handlers:
    - {name: Restart, shell: "{{ trace }} restart"}
