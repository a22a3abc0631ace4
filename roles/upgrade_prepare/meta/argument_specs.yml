argument_specs:
  main:
    short_description: Check the cluster, fetch every hop's binaries and images, and record the upgrade
    description: Follows upgrade_plan in the same play. With --check it ends the run with the plan, and fails if that has a blocker.
    options:
      prune_backups:
        type: bool
        description: First remove all but the newest backup of each kind from the nodes, refit's and kubeadm's.
