- name: Bring the patches
  ansible.builtin.import_tasks: patches.yml

- name: Check kubelet flags, cgroups, free space and hand edits
  refit.k8s.node_check:
    hops: "{{ kubernetes_hops }}"
    config: "{{ kubeadm_upgrade_config }}"
    patches: "{{ kubeadm_patches_dir }}"
    patches_src: "{{ kubeadm_patches_src }}"
    ignore_preflight_errors: "{{ kubeadm_ignore_preflight_errors }}"
    discard_manifest_edits: "{{ discard_manifest_edits }}"
