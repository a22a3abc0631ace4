argument_specs:
  main:
    short_description: Check, cordon and drain the play's nodes; uncordon a node whose drain fails
    description: >-
      Each consent is true, false, or a list of namespaces, label selectors, and dicts of
      namespace, name and selector.
    options:
      drain_timeout:
        type: int
        description: Seconds that a node's pods may take to leave.
      drain_force:
        type: raw
        description: Consent to evict pods that no controller will start again.
      drain_delete_emptydir_data:
        type: raw
        description: Consent to lose the data in emptyDir volumes.
      drain_bypass_budgets:
        type: raw
        description: Consent to delete pods whose budget refuses the eviction.
      drain_relaxed_budgets:
        type: raw
        description: Budgets that an operator relaxes on cordon, besides Longhorn's and CloudNativePG's.
      drain_pod_selector:
        type: str
        description: A label selector. Only the pods that match are moved.
      drain_grace_period:
        type: int
        description: Seconds that each pod is given to end. If negative, it keeps its own.
      drain_skip_wait_after:
        type: int
        description: Seconds after its grace period from which a pod is not waited for. 0 is never.
      drain_purpose:
        type: str
        description: Noted on the Node with the cordon. An upgrade lifts only cordons whose purpose is upgrade.
  check:
    short_description: Name what would block a drain, and change nothing
    options:
      drain_hosts:
        type: list
        description: The hosts to look at. By default the task's own.
      drain_batch_sizes:
        type: list
        description: How many of those hosts are drained together, batch by batch. By default one at a time.
      drain_for_good:
        type: bool
        description: The hosts will not come back, so a pod that no other node takes blocks too.
