argument_specs:
  main:
    short_description: Find the nodes that lack updates, order them, and check that they can be drained
    description: >-
      Sets patch_plan, with the `hosts` in their order, and those that are `due` to be drained. Also
      takes the variables of os_updates, node_drain and cluster_health.
    options:
      max_parallel_workers:
        type: raw
        description: How many workers go at a time, as a number or a percentage of all workers.
