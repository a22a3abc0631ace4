argument_specs:
  main:
    short_description: Check that the chosen workers can go back to a release, fetch and try it, and plan
    description: Also takes the variables of maintenance_plan and kubernetes_release, upgrade_rehearsal and rehearsal_dir.
    options:
      kubernetes_version:
        type: raw
        required: true
        description: The release to go back to.
      rollback_all_workers:
        type: bool
        description: Allow a rollback of every worker.
  node:
    short_description: Give a drained worker that release's kubeadm, kubelet and kubectl
    options:
      node_ready_timeout:
        type: int
        description: Seconds to wait for the node after the kubelet's start.
