- name: Remove old backups from the nodes
  refit.k8s.prune_backups:
  when: prune_backups | bool and inventory_hostname in kubernetes_cluster.selected

- name: Prepare what is left to do
  when: upgrade_plan.hops | length > 0
  vars:
    kubernetes_hops: "{{ upgrade_plan.hops }}"
  block:
    - name: Find the hooks
      ansible.builtin.import_role:
        name: upgrade_hook
        tasks_from: check

    - name: Check the cluster's health
      ansible.builtin.import_role:
        name: cluster_health
        tasks_from: baseline

    - name: Check that every node can be drained
      ansible.builtin.import_role:
        name: node_drain
        tasks_from: check
      vars:
        drain_hosts: "{{ upgrade_plan.hosts }}"
      when: kubernetes_cluster.nodes | length > 1
      run_once: true

    - name: Check the nodes
      ansible.builtin.import_role:
        name: kubeadm_upgrade
        tasks_from: check
      when: inventory_hostname in upgrade_plan.hosts

    - name: Prove that every hop's binaries can be had
      ansible.builtin.include_role:
        name: kubernetes_binaries
        tasks_from: prove
      when: inventory_hostname in upgrade_plan.hosts

    - name: Bring every hop's images to the nodes
      block:
        - name: Mirror and pre-pull the images
          ansible.builtin.include_role:
            name: kubernetes_images
          vars:
            kubernetes_control_host: "{{ kubernetes_cluster.control_host }}"
      rescue:
        - name: Collect diagnostics and stop
          ansible.builtin.import_role:
            name: node_diagnostics

    - name: Show the images
      ansible.builtin.debug:
        msg: "{{ kubernetes_image_plan.names }}"
      when: ansible_check_mode
      run_once: true

    - name: Record the hops, the health baseline, and the labels and taints in the cluster
      refit.k8s.record:
        event: upgrade_started
      run_once: true
