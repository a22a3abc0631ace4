- name: Join the node
  block:
    - name: Install kubeadm, kubelet and kubectl {{ join_plan.version }}
      refit.k8s.binary_install:
        names: [kubeadm, kubelet, kubectl]
        version: "{{ join_plan.version }}"
        fit: exactly
        source: "{{ kubernetes_binary_source }}"

    - name: Run kubeadm join
      refit.k8s.join: &join
        step: join
        wishes: "{{ join_wishes }}"
        patches: "{{ join_patches_dir }}"
        ignore_preflight_errors: "{{ kubeadm_ignore_preflight_errors | default([]) }}"
        timeout: "{{ join_timeout }}"

    - name: Give the node its labels, and wait for it
      refit.k8s.join:
        <<: *join
        step: settle

    - name: Wait for a healthy cluster
      ansible.builtin.import_role:
        name: cluster_health

    - name: Remove the downloads
      ansible.builtin.include_role:
        name: kubernetes_binaries
        tasks_from: clean

    - name: Record that the node is done
      refit.k8s.join:
        <<: *join
        step: finish
  rescue:
    - name: Collect diagnostics and stop
      ansible.builtin.import_role:
        name: node_diagnostics
