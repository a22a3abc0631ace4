- name: Copy the kubeadm patches
  become: true
  ansible.builtin.copy:
    src: "{{ kubeadm_patches_src | realpath }}/"
    dest: "{{ kubeadm_patches_dir }}/"
    mode: "0600"
  when: kubeadm_patches_src | length > 0

- name: Check kubelet flags, cgroups, free space and hand edits
  refit.k8s.node_check:
    hops: "{{ kubernetes_hops }}"
    config: "{{ kubeadm_upgrade_config }}"
    patches: "{{ kubeadm_patches_dir }}"
    discard_manifest_edits: "{{ discard_manifest_edits }}"
