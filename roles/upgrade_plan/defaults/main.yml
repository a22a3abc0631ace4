upgrade_scope: cluster
max_parallel_workers: 1
