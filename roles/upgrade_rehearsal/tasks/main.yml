- name: Work out what there is to rehearse
  refit.k8s.rehearsal_plan:
    repeat: "{{ rehearsal_repeat }}"
  register: rehearsal_plan
  when: upgrade_rehearsal | bool
  run_once: true

- name: Rehearse the upgrade
  when: rehearsal_plan.hosts | default([]) | length > 0
  block:
    - name: Stage each hop's kubeadm on the control planes
      ansible.builtin.include_role:
        name: kubernetes_binaries
        tasks_from: stage
      loop: "{{ rehearsal_plan.control_planes[inventory_hostname] | default([]) }}"
      loop_control:
        loop_var: kubernetes_staged_version

    - name: Rehearse the control planes
      become: true
      refit.k8s.rehearse_control_plane:
        hops: "{{ rehearsal_plan.control_planes[inventory_hostname] }}"
        snapshot: "{{ inventory_hostname in rehearsal_plan.snapshot_hosts }}"
        staging_dir: "{{ kubernetes_staging_dir }}"
        config: "{{ kubeadm_upgrade_config | default(omit) }}"
        patches: "{{ rehearsal_patches_dir }}"
        patches_src: "{{ kubeadm_patches_src | default(omit) }}"
        discard_manifest_edits: "{{ discard_manifest_edits | default(omit) }}"
        dir: "{{ rehearsal_dir }}"
        socket: "{{ cri_socket | default(omit) }}"
        timeout: "{{ rehearsal_timeout }}"
      when: inventory_hostname in rehearsal_plan.control_planes

    - name: Rehearse the kubelets
      ansible.builtin.import_tasks: kubelet.yml

    - name: Report on the rehearsal
      refit.k8s.rehearsal_report:
        version: "{{ upgrade_plan.target }}"
        rules: "{{ preflight_rules | default([]) }}"
        waive: "{{ preflight_waive | default([]) }}"
      run_once: true
