argument_specs:
  plan:
    short_description: Find the chosen hosts that are no Nodes, check them, and bring them binaries and images
    description: >-
      Sets join_plan. Also takes the variables of kubernetes_release, kubernetes_image_list,
      kubernetes_image_prepull and cluster_health.
    options:
      join_node_name:
        type: str
        description: The name of the host's Node. By default its hostname.
      join_address:
        type: str
        description: The host's address in the cluster. By default the one from which it reaches a control plane.
      join_like:
        type: str
        description: The only host to take edits from. By default the host gets those that all its peers have.
      join_replaces:
        type: str
        description: The removed host or Node whose labels and taints it gets. By default one of its own name.
      max_parallel_workers:
        type: raw
        description: How many workers join at a time, as a number or a percentage of all workers.
  main:
    short_description: Install the binaries, run kubeadm join, and wait for the node
    description: Also takes the variables of kubernetes_release and cluster_health.
    options:
      join_plan:
        type: dict
        required: true
        description: The plan, as the entry point `plan` sets it.
      join_timeout:
        type: int
        description: Seconds that kubeadm may take, and then the node to be Ready.
