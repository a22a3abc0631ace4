- name: Start the members of an external etcd
  refit.k8s.restore_step:
    step: start
    part: "{{ restore_part }}"
  when: restore_part.external is not none

- name: Start the control planes
  ansible.builtin.systemd_service:
    name: kubelet
    daemon_reload: true
    state: started
  when: restore_is_control_plane

- name: Wait for the API, and remove the upgrade's Lease, record and cordons
  refit.k8s.restore_api_wait:
    control_planes: "{{ restore_plan.control_planes }}"
    kubeconfig: "{{ kubernetes_kubeconfig }}"
    timeout: "{{ node_ready_timeout }}"
  run_once: true

# A running kubelet has cached objects that are newer than the restored etcd.
- name: Restart the workers' kubelets
  ansible.builtin.systemd_service:
    name: kubelet
    daemon_reload: true
    state: restarted
  when: restore_is_node and not restore_is_control_plane

- name: Wait for the nodes and the workloads
  refit.k8s.restore_settle:
    control_planes: "{{ restore_plan.control_planes }}"
    kubeconfig: "{{ kubernetes_kubeconfig }}"
    parts: "{{ restore_plan.parts.values() | list }}"
    bumped: "{{ restore_bumps | first }}"
    timeout: "{{ node_ready_timeout }}"
    steady: "{{ control_plane_settle }}"
    health_timeout: "{{ restore_health_timeout }}"
    ignore: "{{ health_ignore }}"
    unmanaged: "{{ unmanaged_nodes | default(omit) }}"
  run_once: true

- name: Remove the downloads
  ansible.builtin.include_role:
    name: kubernetes_binaries
    tasks_from: clean
  when: restore_is_node

- name: Note that the restore is over
  refit.k8s.restore_step:
    step: finish
    part: "{{ restore_part }}"

- name: Say where the replaced data is
  ansible.builtin.debug:
    msg: >-
      {{ restore_plan.backup }} is restored. What it replaced is in
      {{ restore_plan.aside[inventory_hostname] }}, which is yours to remove.
  when: inventory_hostname in restore_plan.aside
