argument_specs:
  main:
    short_description: Take the play's nodes through the current hop of upgrade_plan
    description: Also takes the variables of kubeadm_upgrade, kubelet_upgrade, node_drain, cluster_health and upgrade_hook.
    options:
      first_worker_soak:
        type: int
        description: Seconds that the cluster must stay healthy after a hop's first worker, before any other begins.
