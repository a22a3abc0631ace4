# A file of tasks, included for each of `size` items.
- hosts: all
  gather_facts: false
  tasks:
    - include_tasks: greet.yml
      loop: "{{ range(size | int) | list }}"
