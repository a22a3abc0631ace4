- name: Renew the kubelet's certificate
  refit.k8s.kubelet_certificate:
    within_days: "{{ renew_within_days }}"
    signers: "{{ groups.kube_control_plane }}"
  when: certificate_review.restarts_kubelet

- name: Wait for the kubelet to report
  refit.k8s.heartbeat_wait:
    timeout: "{{ node_ready_timeout }}"
  when: certificate_review.restarts_kubelet or maintenance.resumed

- name: Renew the control plane's certificates
  when: inventory_hostname in groups.kube_control_plane
  block:
    - name: Renew the certificates and kubeconfigs that are due
      refit.k8s.certificate_renew:
        within_days: "{{ renew_within_days }}"
        signers: "{{ groups.kube_control_plane }}"

    - name: Restart what uses them, and confirm what is served
      refit.k8s.certificate_load:
        component: "{{ item }}"
        socket: "{{ cri_socket }}"
        timeout: "{{ node_ready_timeout }}"
      loop: [etcd, kube-apiserver, kube-controller-manager, kube-scheduler, others]

    # Until the kubelet has reported on them, the static pods look as they did before the restart.
    - name: Wait for the control plane to run steadily
      refit.k8s.control_plane_wait:
        timeout: "{{ node_ready_timeout }}"
        steady: "{{ control_plane_settle }}"
