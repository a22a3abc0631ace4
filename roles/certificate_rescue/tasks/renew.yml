- name: Note the rescue on the host
  refit.k8s.certificate_rescue:
    state: begun

- name: Renew the certificates and kubeconfigs that are due
  refit.k8s.certificate_renew:
    within_days: "{{ renew_within_days }}"
    signers: "{{ groups.kube_control_plane }}"
  when: inventory_hostname in groups.kube_control_plane

# Before a controller manager is back, which would evict the pods of a kubelet that does not report.
- name: Replace the kubelet's expired certificate
  refit.k8s.kubelet_certificate:
    signers: "{{ groups.kube_control_plane }}"
    only_expired: true

- name: Have the kubelet start the static pods that have died
  refit.k8s.static_pod_retry:
    socket: "{{ cri_socket }}"
  when: inventory_hostname in groups.kube_control_plane
