argument_specs:
  main:
    short_description: Work out the hops and the order of the nodes
    description: Changes nothing. Publishes the read-only variable upgrade_plan, with `target`, `hops`, and the `hosts` that have work left.
    options:
      kubernetes_version:
        type: raw
        description: The target, such as 1.34.3. For workers alone it defaults to the control plane's version.
      kubernetes_upgrade_path:
        type: list
        description: The hops on the way. By default the newest patch on offer of each minor version.
      upgrade_scope:
        type: str
        choices: [cluster, control_plane, workers]
        description: Which nodes to upgrade.
      max_parallel_workers:
        type: raw
        description: How many workers go at a time, as a number or a percentage of all workers.
      upgrade_gate:
        type: raw
        description: >-
          Where each hop is held. For after_control_plane and after_first_worker: `ask`, or a dict of
          command and timeout. A name, or a list of names, stands for gates that ask.
      upgrade_approve:
        type: raw
        description: The gate to open, with its hop, as in after_control_plane@1.33.4; or a list of them.
