argument_specs:
  main:
    short_description: Report what the planned upgrade would break, and stop on a blocker
    description: >-
      Follows upgrade_plan in the same play, and changes nothing. Registers upgrade_preflight, with
      `blocked` and the `report`. Also takes the variables of cluster_health, node_drain and kubeadm_upgrade.
    options:
      preflight_rules:
        type: list
        description: Files or folders of further rules, on the jump host.
      preflight_waive:
        type: list
        description: The rules, or ids of findings, that do not block.
      preflight_report:
        type: str
        description: A file on the jump host for the report as JSON.
      preflight_advisory:
        type: bool
        description: Under --check, only warn that a blocker would stop a real run.
