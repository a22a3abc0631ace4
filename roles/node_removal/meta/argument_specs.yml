argument_specs:
  plan:
    short_description: Work out the removal of the chosen hosts, refuse what the cluster cannot bear, and ask
    description: Sets removal_plan. Also takes the variables of node_drain and cluster_health.
    options:
      remove_confirm:
        type: bool
        description: Accept the plan without being asked.
      remove_etcd_member:
        type: str
        description: The etcd member of a dead control plane whose Node has been deleted already.
  main:
    short_description: Drain the node, remove its etcd member, delete its Node and reset the host
    description: Also takes the variables of node_drain and cluster_health.
    options:
      removal_plan:
        type: dict
        required: true
        description: The plan, as the entry point `plan` sets it.
