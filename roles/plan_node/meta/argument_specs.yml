argument_specs:
  main:
    short_description: Take a batch of nodes through the Plan that the role plan_rollout took up
    options:
      plan_settle:
        type: int
        description: Seconds that a node is watched after a step, in case it goes down.
  check:
    short_description: Name what would block the Plan's drains, and change nothing
