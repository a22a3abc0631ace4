# Everything that can refuse an upgrade, before anything in the cluster is changed.
#
# Every bundled play sets `strategy` and `timeout`, whatever the configuration says: the free
# strategy has no run_once or any_errors_fatal, and a task timeout would cut kubeadm off.
- name: Prepare the upgrade
  hosts: kube_control_plane:kube_node
  gather_facts: false
  strategy: linear
  timeout: 0
  become: true
  any_errors_fatal: true
  roles:
    - kubernetes_cluster
    - upgrade_plan
    - upgrade_prepare
