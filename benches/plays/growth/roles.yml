# A role with a handler, included for each of `size` items.
- hosts: all
  gather_facts: false
  tasks:
    - include_role: {name: account}
      vars: {account_name: "user{{ item }}"}
      loop: "{{ range(size | int) | list }}"
