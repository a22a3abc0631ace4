- name: Upgrade the node
  block:
    # A node that an earlier run left half upgraded may itself be why the cluster is unhealthy.
    - name: Begin only on a healthy cluster
      ansible.builtin.import_role:
        name: cluster_health
      when: inventory_hostname not in upgrade_plan.hop.damaged

    - name: Record that the node is begun
      refit.k8s.record:
        event: node_started
      changed_when: false

    - name: Run the hook before the node
      ansible.builtin.include_role:
        name: upgrade_hook
      vars:
        hook: before_node
      when: before_node_hook | default('', true) | length > 0

    - name: Count who watches the Services' endpoints
      refit.k8s.endpoint_watchers:
      register: upgrade_watchers
      when: "'kube_control_plane' in group_names"

    - name: Ask whether an earlier run finished kubeadm's part
      refit.k8s.checkpoint:
        step: kubeadm
      register: upgrade_kubeadm_part

    - name: Do kubeadm's part
      when: not upgrade_kubeadm_part.done
      block:
        - name: Upgrade with kubeadm
          ansible.builtin.import_role:
            name: kubeadm_upgrade
          vars:
            kubeadm_catch_up: "{{ upgrade_plan.hop.catch_up[inventory_hostname] | default([]) }}"

        - name: Record the end of kubeadm's part
          refit.k8s.checkpoint:
            step: kubeadm
            done: true

    - name: Replace the kubelet
      ansible.builtin.import_role:
        name: kubelet_upgrade

    # The new kubelet may restart the API server. Until kube-proxy has reconnected, it would keep
    # sending traffic to the pods that the next drain evicts.
    - name: Wait for the watchers to reconnect
      refit.k8s.endpoint_watchers:
        at_least: "{{ upgrade_watchers['count'] }}"
      when: "'kube_control_plane' in group_names"

    - name: Run the hook after the node
      ansible.builtin.include_role:
        name: upgrade_hook
      vars:
        hook: after_node
      when: after_node_hook | default('', true) | length > 0

    - name: Wait for the displaced workloads, and let the first worker soak
      ansible.builtin.import_role:
        name: cluster_health
      vars:
        health_steady: "{{ first_worker_soak if inventory_hostname == upgrade_plan.hop.first_worker else 0 }}"

    - name: Record that the node is done
      refit.k8s.record:
        event: node_finished
      changed_when: false
  rescue:
    - name: Collect diagnostics and stop
      ansible.builtin.import_role:
        name: node_diagnostics
