kubeadm_config_src: []
kubeadm_patches_src: ""
kubeadm_patches_dir: "{{ '/etc/kubernetes/patches' if kubeadm_patches_src else '' }}"
discard_manifest_edits: false
reconfigure_prune_patches: false
reconfigure_rehearsal: "{{ upgrade_rehearsal | default(true) }}"
reconfigure_drain: true
reconfigure_timeout: 240
reconfigure_export_dir: ""
