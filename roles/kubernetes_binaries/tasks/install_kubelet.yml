- name: Install kubelet and kubectl {{ kubernetes_hop }}
  become: true
  refit.k8s.binary_install:
    names: [kubelet, kubectl]
    version: "{{ kubernetes_hop }}"
    source: "{{ kubernetes_binary_source }}"
  register: kubernetes_kubelet_install
