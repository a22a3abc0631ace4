argument_specs:
  main:
    short_description: Take the play's nodes through one hop of a planned upgrade
    description: Also takes the variables of kubeadm_upgrade, kubelet_upgrade, node_drain, cluster_health and upgrade_hook.
    options:
      upgrade_hop:
        type: dict
        required: true
        description: The hop, as the next_hop tasks of upgrade_plan give it.
      first_worker_soak:
        type: int
        description: Seconds that the cluster must stay healthy after a hop's first worker, before any other begins.
