argument_specs:
  main:
    short_description: Take the play's nodes out of service, run a role on them, and bring them back
    description: Also takes the variables of node_maintenance, node_drain and cluster_health.
    options:
      maintenance_plan:
        type: dict
        required: true
        description: The plan, as the role maintenance_plan sets it.
      maintenance_purpose:
        type: str
        required: true
        description: The playbook's name, for the notes and cordons on Nodes.
      maintenance_role:
        type: str
        required: true
        description: The role that does the work. It also runs on a node that an earlier run left unfinished.
      maintenance_tasks:
        type: str
        description: The role's file of tasks.
      maintenance_drains:
        type: bool
        description: Whether the node is drained first.
