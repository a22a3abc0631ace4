argument_specs:
  main:
    short_description: Wait until nodes are Ready and workloads are available, as far as they were at the baseline
    options:
      health_ignore: &ignore
        type: raw
        description: >-
          What does not count: a list of namespaces, label selectors, and dicts of kind, namespace,
          name and selector.
      health_prometheus: &prometheus
        type: raw
        description: >-
          Prometheus queries that must pass too: a dict of url or service, and queries, each with min or
          max. With url also token, or username and password, and ca_file.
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
      health_prometheus: *prometheus
      health_resumed:
        type: bool
        description: An earlier run left a node unfinished, so a query that fails is no reason to refuse.
