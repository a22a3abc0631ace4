# The pods of a one-node cluster have nowhere to go.
- name: Empty the node
  when: kubernetes_cluster.nodes | length > 1
  block:
    - name: Drain the node
      ansible.builtin.import_role:
        name: node_drain
  rescue:
    - name: Give the node back
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: finish

    - name: Stop, with the node back in service
      ansible.builtin.fail:
        msg: "{{ ansible_failed_result.msg | default('The drain of another node failed.') }}"

- name: Confirm the Lease
  refit.k8s.lease:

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
