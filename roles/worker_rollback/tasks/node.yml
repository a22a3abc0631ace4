- name: Have an unfinished upgrade begin the nodes anew
  refit.k8s.rollback_take_over:
    version: "{{ rollback_plan.version }}"
    hosts: "{{ ansible_play_batch }}"
  run_once: true

- name: Replace the kubelet
  when: inventory_hostname in maintenance_plan.due
  become: true
  block:
    - name: Note the hand edits
      ansible.builtin.import_role:
        name: kubeadm_upgrade
        tasks_from: note

    - name: Install kubeadm, kubelet and kubectl {{ rollback_plan.version }}
      refit.k8s.binary_install:
        names: [kubeadm, kubelet, kubectl]
        version: "{{ rollback_plan.version }}"
        fit: exactly
        source: "{{ kubernetes_binary_source }}"

    - name: Stop the kubelet
      ansible.builtin.systemd_service:
        name: kubelet
        state: stopped

    - name: Set aside the checkpoints of the newer kubelet
      refit.k8s.kubelet_state_aside:

    - name: Start the older kubelet
      ansible.builtin.systemd_service:
        name: kubelet
        daemon_reload: true
        state: started

- name: Wait for the node to be Ready at {{ rollback_plan.version }}
  refit.k8s.node_wait:
    version: "{{ rollback_plan.version }}"
    exactly: true
    timeout: "{{ node_ready_timeout }}"

- name: Confirm that the node has kept its hand edits
  become: true
  refit.k8s.confirm_edits:
    finish: true

# An unfinished upgrade may have left its only copy of a release there.
- name: Remove the downloads
  ansible.builtin.include_role:
    name: kubernetes_binaries
    tasks_from: clean
  when: not rollback_plan.is_unfinished
