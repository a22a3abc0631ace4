- name: Find the nodes that can be taken back
  refit.k8s.reconfigure_survey:
    hosts: "{{ kubernetes_cluster.selected }}"
  register: reconfigure_survey
  run_once: true
