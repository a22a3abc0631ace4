upgrade_scope: cluster
max_parallel_workers: 1
upgrade_gate: {}
upgrade_approve: []
