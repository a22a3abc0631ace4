argument_specs:
  main:
    short_description: Run a team's own tasks at one point of an upgrade, unless an earlier run finished them
    options:
      hook:
        type: str
        required: true
        choices: [before_hop, before_node, after_node, after_control_plane, after_hop]
        description: The point that the upgrade has reached.
      before_hop_hook:
        type: raw
        description: A task file, or a list of them, to run once before each hop, after the backup.
      before_node_hook:
        type: raw
        description: Task files to run on each node before it is changed.
      after_node_hook:
        type: raw
        description: Task files to run on each node once it is uncordoned, before the health gate.
      after_control_plane_hook:
        type: raw
        description: Task files to run once a hop, between the control planes and the workers.
      after_hop_hook:
        type: raw
        description: Task files to run once after each hop.
  check:
    short_description: Fail if a hook's file does not exist
