- hosts: h1
  gather_facts: false
  tasks:
    - set_fact: {mark: "{{ inventory_hostname }}-to-{{ item }}"}
      delegate_to: "{{ item }}"
      delegate_facts: true
      loop: [h2, h3]
    - set_fact: {own: "{{ colour }}"}
      delegate_to: h2
    - command: echo registered
      delegate_to: h3
      delegate_facts: true
      register: kept
    - local_action: command echo {{ inventory_hostname }}
      register: local
    - copy:
        dest: "{{ out }}/{{ inventory_hostname }}-facts.json"
        content: >-
          {{ [mark is defined, hostvars.h2.mark, hostvars.h3.mark, own, hostvars.h2.own is defined, kept.stdout, hostvars.h3.kept is defined, local.stdout] | to_json }}
