- name: Download every hop's kubeadm
  become: true
  refit.k8s.binary_fetch:
    names: [kubeadm]
    versions: "{{ kubernetes_hops }}"
    source: "{{ kubernetes_binary_source }}"
  when: kubernetes_needs_kubeadm_now | default(false) | bool

- name: Start to download kubeadm, kubelet and kubectl for every hop
  become: true
  refit.k8s.head_start:
    module: refit.k8s.binary_fetch
    arguments:
      versions: "{{ kubernetes_hops }}"
      source: "{{ kubernetes_binary_source }}"
    forks: "{{ ansible_forks }}"
  async: 86400
  poll: 0
  register: kubernetes_binary_head_start
  changed_when: false
