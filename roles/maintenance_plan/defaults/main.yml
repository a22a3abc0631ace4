maintenance_drains: true
maintenance_details: {}
max_parallel_workers: 1
