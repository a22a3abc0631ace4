- name: Install kubeadm
  ansible.builtin.include_role:
    name: kubernetes_binaries
    tasks_from: install_kubeadm

- name: Require an etcd quorum without this node
  refit.k8s.etcd_quorum:
  when: "'kube_control_plane' in group_names"

- name: Run kubeadm upgrade to {{ kubernetes_hop }}
  become: true
  refit.k8s.kubeadm_upgrade:
    version: "{{ kubernetes_hop }}"
    config: "{{ kubeadm_upgrade_config }}"
    patches: "{{ kubeadm_patches_dir }}"
    ignore_preflight_errors: "{{ kubeadm_ignore_preflight_errors }}"
    timeout: "{{ kubeadm_timeout }}"

- name: Confirm the version from the running pods
  refit.k8s.control_plane_wait:
    version: "{{ kubernetes_hop }}"
    timeout: "{{ control_plane_timeout }}"
  when: "'kube_control_plane' in group_names"
