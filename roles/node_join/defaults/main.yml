join_node_name: ""
join_address: ""
join_like: ""
join_replaces: ""
join_timeout: 900
max_parallel_workers: 1
