max_parallel_workers: 1
