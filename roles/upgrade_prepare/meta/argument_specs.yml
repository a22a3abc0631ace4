argument_specs:
  main:
    short_description: Check the cluster, fetch every hop's binaries and images, and record the upgrade
    description: Follows upgrade_plan in the same play. With --check it warns of what would stop a real run.
    options:
      prune_backups:
        type: bool
        description: First remove all but the newest backup of each kind from the nodes, refit's and kubeadm's.
