join_patches_dir: "{{ kubeadm_patches_dir | default('/etc/kubernetes/patches' if kubeadm_patches_src | default('') else '') }}"
