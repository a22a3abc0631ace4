rollback_all_workers: false
node_ready_timeout: 600
