# An API server restarts only if the certificate for its calls to itself has expired too.
- name: Confirm what etcd and the API servers serve
  refit.k8s.certificate_load:
    component: "{{ item }}"
    restart: false
    socket: "{{ cri_socket }}"
    timeout: "{{ node_ready_timeout }}"
  loop: [etcd, kube-apiserver]
  throttle: 1
  when: inventory_hostname in groups.kube_control_plane

# The kubelets may reach the API through one of them, such as kube-vip.
- name: Restart the other static pods that mount a renewed file
  refit.k8s.certificate_load:
    component: others
    socket: "{{ cri_socket }}"
    timeout: "{{ node_ready_timeout }}"
  throttle: 1
  when: inventory_hostname in groups.kube_control_plane

# A kubelet that starts reports its pods unready at first, which a controller manager would act on.
- name: Wait for the kubelets to report
  refit.k8s.heartbeat_wait:
    timeout: "{{ node_ready_timeout }}"

- name: Restart the controller managers and schedulers
  refit.k8s.certificate_load:
    component: "{{ item }}"
    socket: "{{ cri_socket }}"
    timeout: "{{ node_ready_timeout }}"
  loop: [kube-controller-manager, kube-scheduler]
  throttle: 1
  when: inventory_hostname in groups.kube_control_plane

# The health gate that follows would refuse a cluster that is still recovering.
- name: Wait for the workloads
  ansible.builtin.include_role:
    name: cluster_health
  when: health_gate | default('strict') == 'strict'

- name: Note that the rescue is over
  refit.k8s.certificate_rescue:
    state: finished
