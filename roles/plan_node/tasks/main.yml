- name: Apply the Plan to the node
  block:
    - name: Begin only on a healthy cluster
      ansible.builtin.import_role:
        name: cluster_health
      when: inventory_hostname not in plan.disturbed

    - name: Note that the Plan is begun
      refit.k8s.plan_begin:
      register: plan_begun

    - name: Check the node, and pull the images
      refit.k8s.plan_check: &settings
        socket: "{{ cri_socket | default(omit) }}"
        settle: "{{ plan_settle }}"
        boot_timeout: "{{ node_reboot_timeout | default(omit) }}"
      when: plan_begun.is_preparing

    - name: Run the Plan's prepare
      refit.k8s.plan_step:
        <<: *settings
        step: prepare
      when: plan.prepares and plan_begun.is_preparing

    - name: Begin the node's maintenance
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: begin

    - name: Cordon
      refit.k8s.cordon:
        purpose: "{{ plan.purpose }}"
      when: plan.cordons and plan_begun.is_preparing

    - name: Empty the node
      when: plan.drains and plan_begun.is_preparing
      block:
        - name: Drain
          ansible.builtin.import_role:
            name: node_drain
      rescue:
        - name: Give the untouched node up
          ansible.builtin.import_role:
            name: node_maintenance
            tasks_from: abandon
          when: inventory_hostname not in plan.disturbed

        - name: Stop after the failed drain
          ansible.builtin.fail:
            msg: "{{ ansible_failed_result.msg | default('The drain of another node failed.') }}"

    # A node whose script fails stays cordoned. The others of its batch are finished first.
    - name: Run the Plan's upgrade
      refit.k8s.plan_step:
        <<: *settings
        step: upgrade
      any_errors_fatal: false

    - name: Wait for the node to be Ready
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: settle

    - name: Uncordon
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: finish

    - name: Wait for the displaced workloads
      ansible.builtin.import_role:
        name: cluster_health

    - name: Wait for the Plan's delay
      ansible.builtin.pause:
        seconds: "{{ plan.delay }}"
      when: plan.delay > 0

    - name: Label the node
      refit.k8s.plan_finish:
  rescue:
    - name: Collect diagnostics and stop
      ansible.builtin.import_role:
        name: node_diagnostics
