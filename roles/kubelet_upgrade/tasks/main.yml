- name: Confirm that kubeadm kept the hand edits
  become: true
  refit.k8s.confirm_edits:

- name: Ask which kubelet the node runs
  refit.k8s.node_info:
    version: "{{ kubernetes_hop }}"
  register: kubelet_node

# The pods of a one-node cluster have nowhere to go, and keep running through the restart.
- name: Drain the node
  ansible.builtin.import_role:
    name: node_drain
  vars:
    drain_purpose: upgrade
  when: kubelet_node.is_behind and kubernetes_cluster.nodes | length > 1

- name: Require an etcd quorum without this node
  refit.k8s.etcd_quorum:
  when: kubelet_node.is_behind and kubelet_node.control_plane

- name: Confirm the Lease
  refit.k8s.lease:

- name: Install kubelet and kubectl
  ansible.builtin.include_role:
    name: kubernetes_binaries
    tasks_from: install_kubelet

- name: Note the labels and taints
  refit.k8s.note_labels:

- name: Start the new kubelet
  become: true
  ansible.builtin.systemd_service:
    name: kubelet
    daemon_reload: true
    state: "{{ 'restarted' if kubelet_node.is_behind else 'started' }}"

- name: Wait for the node to be Ready at {{ kubernetes_hop }}
  refit.k8s.node_wait:
    version: "{{ kubernetes_hop }}"
    timeout: "{{ node_ready_timeout }}"

# The Node is Ready within seconds, but the new kubelet may restart the static pods after that.
- name: Wait for the control plane to settle
  refit.k8s.control_plane_wait:
    version: "{{ kubernetes_hop }}"
    timeout: "{{ node_ready_timeout }}"
    steady: "{{ control_plane_settle }}"
  when: kubelet_node.control_plane

- name: Restore lost labels and taints
  refit.k8s.restore_labels:

- name: Confirm that the node has kept its hand edits
  become: true
  refit.k8s.confirm_edits:
    finish: true

- name: Uncordon
  refit.k8s.uncordon:
    purpose: upgrade
