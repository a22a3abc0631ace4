maintenance_drains: true
maintenance_details: {}
maintenance_last_steps: []
max_parallel_workers: 1
