first_worker_soak: 0
