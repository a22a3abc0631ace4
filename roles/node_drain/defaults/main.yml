drain_timeout: 600
drain_force: false
drain_delete_emptydir_data: false
drain_bypass_budgets: false
drain_relaxed_budgets: []
drain_pod_selector: ""
drain_grace_period: -1
drain_skip_wait_after: 0
drain_purpose: maintenance
drain_hosts: ["{{ inventory_hostname }}"]
drain_batch_sizes: []
drain_for_good: false
