- name: Require each hook's file
  ansible.builtin.assert:
    that: item is file
    fail_msg: The hook {{ item }} does not exist.
    quiet: true
  loop: "{{ hook_files.values() | list | flatten }}"
