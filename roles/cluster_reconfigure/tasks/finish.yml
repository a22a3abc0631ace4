- name: Store the change in kubeadm's ConfigMaps, or say why it was taken back
  refit.k8s.reconfigure_finish:
    hosts: "{{ kubernetes_cluster.selected }}"
  when: not ansible_check_mode
  run_once: true
