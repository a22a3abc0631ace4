- name: Wait for the downloads that have been started
  become: true
  refit.k8s.head_start_wait:
    jid: "{{ kubernetes_binary_head_start.ansible_job_id }}"
  when: kubernetes_binary_head_start.ansible_job_id is defined

- name: Download kubeadm, kubelet and kubectl for every hop
  become: true
  refit.k8s.binary_fetch:
    versions: "{{ kubernetes_hops }}"
    source: "{{ kubernetes_binary_source }}"
