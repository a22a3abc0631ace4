- name: Empty the node
  ansible.builtin.import_role:
    name: node_maintenance
    tasks_from: drain

- name: Install
  ansible.builtin.import_role:
    name: os_updates
  vars:
    os_updates_state: installed

- name: Reboot if the system asks for it
  ansible.builtin.import_role:
    name: node_maintenance
    tasks_from: reboot
  when: os_updates.reboot_required
