argument_specs:
  main:
    short_description: Wait until nodes are Ready and workloads are available, as far as they were at the baseline
    options:
      health_ignore: &ignore
        type: raw
        description: >-
          What does not count: a list of namespaces, label selectors, and dicts of kind, namespace,
          name and selector.
      health_timeout:
        type: int
        description: Seconds to wait.
      health_steady:
        type: int
        description: Seconds that the cluster must stay healthy at a stretch.
  baseline:
    short_description: Decide whether the cluster is healthy enough to begin
    options:
      health_gate:
        type: str
        choices: [strict, relaxed]
        description: strict refuses an unhealthy cluster; relaxed tolerates what is unhealthy already.
      health_ignore: *ignore
