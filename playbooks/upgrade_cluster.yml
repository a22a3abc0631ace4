# Takes a kubeadm cluster to kubernetes_version, through every minor version on the way. After any
# interruption, the same command does what is left. See docs/upgrading.md.
#
#   refit run upgrade_cluster -i INVENTORY -e kubernetes_version=1.34.3

# 1. Everything that can refuse the upgrade, before anything in the cluster is changed. With --check,
#    this play ends with the plan, and the others do nothing.
- name: Prepare the upgrade
  <<: &every_node
    hosts: kube_control_plane:kube_node
    gather_facts: false
    become: true
    any_errors_fatal: true
    # Every bundled play sets these two, whatever the configuration says: the free strategy has no
    # run_once or any_errors_fatal, and a task timeout would cut kubeadm off.
    strategy: linear
    timeout: 0
  roles:
    - kubernetes_cluster  # Match the inventory to the Nodes, and take the Lease.
    - upgrade_plan        # Work out what is left to do, as the read-only variable upgrade_plan.
    - upgrade_prepare     # Run the preflight, fetch binaries and images, rehearse, and write the record.

# 2. For each hop, which is one version on the way to the target:
#
#      Back up the control planes                                 control_plane_backup
#      before_hop_hook
#      Upgrade the control planes, one at a time                  upgrade_node
#      after_control_plane_hook
#      The gate after_control_plane, if upgrade_gate sets it
#      Upgrade the first worker                                   upgrade_node
#      The gate after_first_worker, if upgrade_gate sets it
#      Upgrade the other workers, in batches                      upgrade_node
#      after_hop_hook
#
#    where upgrade_node takes a node through:
#
#      Wait for a healthy cluster                                 cluster_health
#      before_node_hook
#      Install kubeadm, and run `kubeadm upgrade`                 kubeadm_upgrade
#      Drain, replace the kubelet, wait for Ready, and uncordon   kubelet_upgrade
#      after_node_hook
#      Wait for a healthy cluster                                 cluster_health
- name: Upgrade, one hop at a time
  ansible.builtin.import_playbook: upgrade_hop.yml
  repeat_while:
    # A playbook that imports this one may skip all of it, with tags, `when` or --limit. In any other
    # case a missing plan is an error, in upgrade_prepare and again in the last play.
    - upgrade_plan.is_hop_due is defined
    - upgrade_plan.is_hop_due

# 3. Succeed only if the cluster itself shows that the upgrade is complete.
- name: Finish the upgrade
  <<: *every_node
  tasks:
    - name: Confirm the versions, and that the upgrade left no cordon
      refit.k8s.record:
        event: upgrade_finished
      run_once: true

    - name: Remove the downloads
      ansible.builtin.include_role:
        name: kubernetes_binaries
        tasks_from: clean
      when: not ansible_check_mode and inventory_hostname not in kubernetes_cluster.unmanaged
