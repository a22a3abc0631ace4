- name: Note what is there
  ansible.builtin.import_tasks: note.yml

- name: Go through the minor versions that the node has missed
  ansible.builtin.include_tasks: catch_up.yml
  loop: "{{ kubeadm_catch_up }}"
  loop_control:
    loop_var: kubeadm_release

- name: Install kubeadm
  ansible.builtin.include_role:
    name: kubernetes_binaries
    tasks_from: install_kubeadm

- name: Require an etcd quorum without this node
  refit.k8s.etcd_quorum:
  when: "'kube_control_plane' in group_names"

- name: Count who watches the Services' endpoints
  refit.k8s.endpoint_watchers:
  register: kubeadm_watchers
  when: "'kube_control_plane' in group_names"

- name: Note the labels and taints
  refit.k8s.note_labels:

- name: Run kubeadm upgrade to {{ kubernetes_hop }}
  become: true
  # A task timeout from the configuration would cut kubeadm off.
  timeout: 0
  refit.k8s.kubeadm_upgrade:
    config: "{{ kubeadm_upgrade_config }}"
    patches: "{{ kubeadm_patches_dir }}"
    version: "{{ kubernetes_hop }}"
    discard_manifest_edits: "{{ discard_manifest_edits }}"
    addons: false
    ignore_preflight_errors: "{{ kubeadm_ignore_preflight_errors }}"
    timeout: "{{ kubeadm_timeout }}"

- name: Confirm the version from the running pods
  refit.k8s.control_plane_wait:
    version: "{{ kubernetes_hop }}"
    timeout: "{{ control_plane_timeout }}"
  when: "'kube_control_plane' in group_names"

- name: Restore lost labels and taints
  refit.k8s.restore_labels:

# The API server has restarted. Until kube-proxy has reconnected, it would keep sending queries
# to the DNS pods that the next task replaces.
- name: Wait for the watchers to reconnect
  refit.k8s.endpoint_watchers:
    at_least: "{{ kubeadm_watchers['count'] }}"
  when: "'kube_control_plane' in group_names"

- name: Upgrade CoreDNS and kube-proxy, after the last control plane
  become: true
  refit.k8s.addon_upgrade:
    config: "{{ kubeadm_upgrade_config }}"
    patches: "{{ kubeadm_patches_dir }}"
    version: "{{ kubernetes_hop }}"
    timeout: "{{ control_plane_timeout }}"
  when: "'kube_control_plane' in group_names"
