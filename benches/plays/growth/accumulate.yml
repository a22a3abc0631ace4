# A list of `size` dicts, built up item by item. With `stop`, the run fails before the check.
- hosts: all
  gather_facts: false
  tasks:
    - set_fact:
        users: "{{ users | default([]) + [{'name': 'user' ~ item, 'uid': item}] }}"
      loop: "{{ range(size | int) | list }}"
    - fail:
      when: stop | default(false) | bool
    - assert:
        that:
          - users | map(attribute='uid') | list == range(size | int) | list
          - users[-1].name == 'user' ~ (size | int - 1)
        quiet: true
