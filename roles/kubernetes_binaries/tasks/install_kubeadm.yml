- name: Install kubeadm {{ kubernetes_hop }}
  become: true
  refit.k8s.binary_install:
    names: [kubeadm]
    version: "{{ kubernetes_hop }}"
    source: "{{ kubernetes_binary_source }}"
  register: kubernetes_kubeadm_install
