- name: Wait for the node to report Ready in its present boot
  refit.k8s.boot_wait:
    expect_reboot: "{{ maintenance_expect_reboot }}"
    timeout: "{{ node_reboot_timeout }}"
    ready_timeout: "{{ node_ready_timeout }}"
  register: maintenance_boot

- name: Wait for the node's member of an external etcd
  refit.k8s.etcd_wait:
    timeout: "{{ node_ready_timeout }}"
  when: inventory_hostname in maintenance_etcd_hosts

# Until the kubelet has reported on them, the static pods look as they did before the reboot.
- name: Wait for the control plane to settle
  refit.k8s.control_plane_wait:
    timeout: "{{ node_ready_timeout }}"
    steady: "{{ control_plane_settle if maintenance_boot.rebooted else 0 }}"
  when: maintenance_boot.control_plane

# An API server may have restarted. Until kube-proxy has reconnected, it would keep sending
# traffic to the pods that the next drain evicts.
- name: Wait for the watchers to reconnect
  refit.k8s.endpoint_watchers:
    at_least: "{{ maintenance_boot.watchers }}"
  when: maintenance_boot.watchers > 0
