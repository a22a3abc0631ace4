kubernetes_control_host: "{{ groups.kube_control_plane | default([]) | first | default('') }}"
kubernetes_follow_cluster: true
kubeadm_path: ""

additional_images: []
additional_images_by_version: {}
kubernetes_sandbox_images: []

local_registry: ""
image_repository: ""
