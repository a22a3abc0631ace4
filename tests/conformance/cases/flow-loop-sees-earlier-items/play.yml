- hosts: all
  gather_facts: false
  tasks:
    - command: echo {{ item }}
      loop: [a, b, c]
      register: echoed
      when: echoed.stdout | default('') != 'b'
      changed_when: echoed.stdout == 'a'
    - set_fact: {total: "{{ total | default(0) + item }}"}
      loop: [1, 2, 3, 4]
      loop_control:
        break_when: total >= 3
    - set_fact: {doubled: "{{ doubled | default([]) + [twice] }}"}
      vars: {twice: "{{ item * 2 }}"}
      with_items: [[1, [2]], 3]
    - copy:
        dest: "{{ out }}/{{ inventory_hostname }}-seen.json"
        content: >-
          {{ [echoed.results | map(attribute='changed') | list, echoed.results[2] is skipped, total, doubled, item is defined] | to_json }}
