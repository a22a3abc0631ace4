- name: Look for what would block the drain
  refit.k8s.drain_check:
    hosts: "{{ drain_hosts }}"
    batch_sizes: "{{ drain_batch_sizes }}"
    force: "{{ drain_force }}"
    delete_emptydir_data: "{{ drain_delete_emptydir_data }}"
    bypass_budgets: "{{ drain_bypass_budgets }}"
    relaxed_budgets: "{{ drain_relaxed_budgets }}"
    pod_selector: "{{ drain_pod_selector or omit }}"
    for_good: "{{ drain_for_good }}"
