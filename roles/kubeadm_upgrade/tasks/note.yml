- name: Note what the installed kubeadm writes, to tell hand edits from it
  become: true
  refit.k8s.note_edits:
    config: "{{ kubeadm_upgrade_config }}"
    patches: "{{ kubeadm_patches_dir }}"
  changed_when: false
