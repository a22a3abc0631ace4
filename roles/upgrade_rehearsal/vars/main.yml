# The default of the role kubeadm_upgrade, which rehearse_upgrade does not load.
rehearsal_patches_dir: "{{ kubeadm_patches_dir | default('/etc/kubernetes/patches' if kubeadm_patches_src | default('') else '') }}"
