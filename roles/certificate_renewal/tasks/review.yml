- name: Find the certificates that are due, or renewed and not loaded
  refit.k8s.certificate_review:
    within_days: "{{ renew_within_days }}"
    signers: "{{ groups.kube_control_plane }}"
    socket: "{{ cri_socket }}"
  register: certificate_review
