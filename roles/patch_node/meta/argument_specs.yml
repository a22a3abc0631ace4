argument_specs:
  main:
    short_description: Drain the play's nodes, install their updates, reboot them if they ask, and bring them back
    description: Also takes the variables of os_updates, node_maintenance, node_drain and cluster_health.
    options:
      patch_plan:
        type: dict
        required: true
        description: The plan, as the role patch_plan sets it.
