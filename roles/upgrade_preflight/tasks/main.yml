- name: Run the preflight
  vars:
    # With nothing left to upgrade, every selected node is checked.
    preflight_hosts: "{{ upgrade_plan.hosts if upgrade_plan.hops else kubernetes_cluster.selected }}"
  block:
    - name: Check the cluster's health
      refit.k8s.health_baseline:
        gate: "{{ health_gate | default(omit) }}"
        ignore: "{{ health_ignore | default(omit) }}"
        defer: true
      run_once: true

    - name: Try the Prometheus queries
      refit.k8s.health_queries:
        prometheus: "{{ health_prometheus }}"
        defer: true
      when: health_prometheus | default({}) != {}
      run_once: true

    - name: Check the nodes
      ansible.builtin.import_role:
        name: kubeadm_upgrade
        tasks_from: preflight
      when: inventory_hostname in preflight_hosts

    - name: Check APIs, workloads, drains and etcd, and report
      refit.k8s.preflight:
        version: "{{ upgrade_plan.target }}"
        hosts: "{{ preflight_hosts }}"
        rules: "{{ preflight_rules }}"
        waive: "{{ preflight_waive }}"
        report: "{{ preflight_report }}"
        advisory: "{{ preflight_advisory }}"
        for_plan: "{{ preflight_for_plan | default(omit) }}"
        force: "{{ drain_force | default(omit) }}"
        delete_emptydir_data: "{{ drain_delete_emptydir_data | default(omit) }}"
        bypass_budgets: "{{ drain_bypass_budgets | default(omit) }}"
        relaxed_budgets: "{{ drain_relaxed_budgets | default(omit) }}"
        pod_selector: "{{ drain_pod_selector | default(omit, true) }}"
      register: upgrade_preflight
      run_once: true
