argument_specs:
  main:
    short_description: Order the nodes that have work to be done, check that it can be done, and show the plan
    description: >-
      Sets maintenance_plan, and on localhost maintenance_order and maintenance_batch_sizes for the play
      that runs maintenance_turn. Each chosen host needs maintenance_work: a line on what it lacks, or
      nothing. Also takes the variables of node_drain and cluster_health.
    options:
      maintenance_purpose:
        type: str
        required: true
        description: The playbook's name, for the notes and cordons on Nodes.
      maintenance_title:
        type: str
        required: true
        description: The work in a few words.
      maintenance_drains:
        type: bool
        description: Whether the host is drained for the work.
      maintenance_details:
        type: dict
        description: Further texts for the plan, by their titles.
      maintenance_last_steps:
        type: list
        description: Lines for the plan on what follows the nodes' turns.
      max_parallel_workers:
        type: raw
        description: How many workers go at a time, as a number or a percentage of all workers.
