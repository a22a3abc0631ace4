# Everything that can refuse an upgrade, before anything in the cluster is changed.
- name: Prepare the upgrade
  hosts: kube_control_plane:kube_node
  gather_facts: false
  become: true
  any_errors_fatal: true
  roles:
    - kubernetes_cluster
    - upgrade_plan
    - upgrade_prepare
