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
      # The plan lists a missing file among its blockers.
      when: not ansible_check_mode

    - name: Note each node's hooks and waits
      refit.k8s.note_settings:
        hooks:
          before_hop: "{{ before_hop_hook | default([]) }}"
          before_node: "{{ before_node_hook | default([]) }}"
          after_node: "{{ after_node_hook | default([]) }}"
          after_control_plane: "{{ after_control_plane_hook | default([]) }}"
          after_hop: "{{ after_hop_hook | default([]) }}"
        settle: "{{ control_plane_settle | default(omit) }}"
        soak: "{{ first_worker_soak | default(omit) }}"
        grace_period: "{{ drain_grace_period | default(omit) }}"
        drain_timeout: "{{ drain_timeout | default(omit) }}"

    - name: Look for what would break
      ansible.builtin.import_role:
        name: upgrade_preflight
      vars:
        preflight_for_plan: true

    - name: Say what to expect
      refit.k8s.show_plan: &plan
        rehearsal: "{{ upgrade_rehearsal | default(omit) }}"
        dir: "{{ backup_dir | default('~/refit-backups') }}"
        password: "{{ backup_password | default(omit) }}"
        prune_backups: "{{ prune_backups }}"
      when: not ansible_check_mode
      run_once: true

    # The nodes download while the images are mirrored, and the workers pull during the rehearsal.
    - name: Begin to bring every hop's binaries to the nodes
      block:
        - name: Start the downloads
          ansible.builtin.include_role:
            name: kubernetes_binaries
            tasks_from: start
          vars:
            kubernetes_needs_kubeadm_now: "{{ inventory_hostname == kubernetes_cluster.control_host }}"
          when: inventory_hostname in upgrade_plan.hosts and not ansible_check_mode
      rescue: &stop_unless_checking
        - name: Count the failure among the plan's blockers
          refit.k8s.note_blocker:
            message: "{{ ansible_failed_task.name }}: {{ ansible_failed_result.msg | default('It failed.') }}"
          when: ansible_check_mode and ansible_failed_result is defined

        - name: Collect diagnostics and stop
          ansible.builtin.import_role:
            name: node_diagnostics
          when: not ansible_check_mode

    - name: Bring every hop's images to the nodes
      block:
        - name: Mirror and pre-pull the images
          ansible.builtin.include_role:
            name: kubernetes_images
          vars:
            kubernetes_control_host: "{{ kubernetes_cluster.control_host }}"
            prepull_in_background: >-
              {{ 'kube_control_plane' not in group_names and not ansible_check_mode
                 and upgrade_rehearsal | default(true) | bool }}
      rescue: *stop_unless_checking

    - name: Bring every hop's binaries to the nodes
      block:
        - name: Prove that every hop's binaries can be had
          ansible.builtin.include_role:
            name: kubernetes_binaries
            tasks_from: prove
          when: inventory_hostname in upgrade_plan.hosts

        - name: Stage the kubeadms that lagging workers go through
          ansible.builtin.include_role:
            name: kubernetes_binaries
            tasks_from: stage
          loop: "{{ upgrade_plan.catch_up[inventory_hostname] | default([]) }}"
          loop_control:
            loop_var: kubernetes_staged_version
      rescue: *stop_unless_checking

    - name: Try each hop on a copy
      ansible.builtin.include_role:
        name: upgrade_rehearsal

    - name: Finish the workers' pulls
      block:
        - name: Prove that they have every hop's images
          ansible.builtin.include_role:
            name: kubernetes_image_prepull
          when: kubernetes_image_head_start.ansible_job_id is defined and prepull_images | default(true) | bool
      rescue: *stop_unless_checking

    # Only now, so that a patch which the rehearsal refuses does not stay on the nodes.
    - name: Bring kubeadm's patches to the nodes
      block:
        - name: Copy them from the jump host
          ansible.builtin.import_role:
            name: kubeadm_upgrade
            tasks_from: patches
          when: inventory_hostname in upgrade_plan.hosts
      rescue: *stop_unless_checking

    - name: Record the hops and the health baseline in the cluster
      refit.k8s.record:
        event: upgrade_started
      run_once: true

- name: Show the plan, and fail if it has a blocker
  refit.k8s.show_plan:
    <<: *plan
    images: "{{ kubernetes_image_plan.images | default([]) }}"
    prepull: "{{ prepull_images | default(omit) }}"
    queries: "{{ health_prometheus | default({}) != {} }}"
  when: ansible_check_mode
  run_once: true
