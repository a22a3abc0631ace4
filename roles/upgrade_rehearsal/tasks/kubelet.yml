- name: Rehearse each distinct kubelet set-up
  become: true
  refit.k8s.rehearse_kubelet:
    config: "{{ kubeadm_upgrade_config | default(omit) }}"
    patches: "{{ rehearsal_patches_dir }}"
    patches_src: "{{ kubeadm_patches_src | default(omit) }}"
    discard_manifest_edits: "{{ discard_manifest_edits | default(omit) }}"
    staging_dir: "{{ kubernetes_staging_dir }}"
    source: "{{ kubernetes_binary_source }}"
    dir: "{{ rehearsal_dir }}"
  when: inventory_hostname in rehearsal_plan.hosts
