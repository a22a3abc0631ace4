- name: Require an etcd quorum without this node
  refit.k8s.etcd_quorum:
  when: inventory_hostname in groups.kube_control_plane

- name: Note the work and the boot id on the Node
  refit.k8s.maintenance:
    purpose: "{{ maintenance_purpose }}"
    timeout: "{{ node_reboot_timeout }}"
  register: maintenance
