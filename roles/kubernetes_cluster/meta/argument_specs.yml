argument_specs:
  main:
    short_description: Reach the cluster, match the inventory to its Nodes, and take its Lease
    description: >-
      Every other cluster role needs this one to have run once, in any play of the same run.
      It registers kubernetes_cluster, with each host's Node in `nodes` and the chosen hosts in `selected`.
    options:
      kubernetes_kubeconfig:
        type: str
        description: What kubectl uses on the control planes.
      kubernetes_api_timeout:
        type: int
        description: Seconds that the API may be away before a task fails.
      node_selector:
        type: str
        description: A label selector. Only the Nodes that match are changed.
      unmanaged_nodes:
        type: raw
        description: >-
          The Nodes that are left out: a list of names, label selectors, and dicts of name and
          selector. The play ends for their hosts, which are in `unmanaged`.
      kubernetes_admits_outsiders:
        type: bool
        description: For playbooks that add or remove nodes. Hosts may be no Nodes.
      kubernetes_admits_absentees:
        type: bool
        description: For playbooks that work on dead hosts. The chosen hosts may be down.
