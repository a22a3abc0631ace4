- name: Remove the node
  block:
    # Nothing is destroyed until the node's pods work elsewhere.
    - name: Empty the node
      when: inventory_hostname in removal_plan.drained
      block:
        - name: Record the removal
          refit.k8s.removal:
            step: begin

        - name: Drain the node
          ansible.builtin.import_role:
            name: node_drain
          vars:
            drain_purpose: remove_nodes

        - name: Wait for the displaced workloads
          ansible.builtin.import_role:
            name: cluster_health
      rescue:
        - name: Uncordon
          refit.k8s.uncordon:
            purpose: remove_nodes

        - name: Give the removal up
          refit.k8s.removal:
            step: abandon

        - name: Stop, with the node back in service
          ansible.builtin.fail:
            msg: "{{ ansible_failed_result.msg }}"

    - name: Keep the labels and taints, and record that there is no way back
      refit.k8s.removal:
        step: commit
        drained: "{{ inventory_hostname in removal_plan.drained }}"

    - name: End the API server, and leave etcd
      refit.k8s.removal:
        step: leave_etcd
        etcd_member: "{{ remove_etcd_member or omit }}"

    # Before the reset, which erases the certificate that ties the host to its Node.
    - name: Stop the kubelet, and delete the Node
      refit.k8s.removal:
        step: delete_node

    - name: Reset the host, and delete its pods
      refit.k8s.removal:
        step: reset

    - name: Wait for a healthy cluster
      ansible.builtin.import_role:
        name: cluster_health

    - name: Record that the node is gone
      refit.k8s.removal:
        step: finish
  rescue:
    - name: Collect diagnostics and stop
      ansible.builtin.import_role:
        name: node_diagnostics
