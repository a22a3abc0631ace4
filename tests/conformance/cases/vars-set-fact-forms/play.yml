- hosts: all
  gather_facts: false
  vars: {base: 1}
  tasks:
    - set_fact: text=5 flag=yes spaced="a b" computed={{ base + 1 }}
    - set_fact: {frozen: "{{ base }}", quoted: "true", cached: here, cacheable: true}
      vars: {base: 7}
    - set_fact: {frozen: "{{ frozen + 1 }}", same_task: "{{ frozen }}"}
    - set_fact: {"not valid": 1}
      register: bad
      ignore_errors: true
    - copy:
        dest: "{{ out }}/{{ inventory_hostname }}-facts.json"
        content: >-
          {{ [text, flag, spaced, computed, frozen, same_task, quoted, ansible_facts.cached, ansible_facts.text is defined, bad is failed] | to_json }}
