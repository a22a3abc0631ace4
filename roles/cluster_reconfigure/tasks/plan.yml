- name: Require one configuration for the whole cluster
  ansible.builtin.assert:
    that: kubeadm_config_src == hostvars[ansible_play_hosts[0]].kubeadm_config_src | default([])
    fail_msg: >-
      kubeadm_config_src differs from that of {{ ansible_play_hosts[0] }}, but a cluster has one.
      Give a host settings of its own with kubeadm_patches_src.
    quiet: true

- name: Read the configuration
  refit.k8s.reconfigure_read:
    files: "{{ kubeadm_config_src }}"
  register: reconfigure_read
  run_once: true

- name: Compare the node with it
  refit.k8s.reconfigure_plan:
    patches: "{{ kubeadm_patches_dir }}"
    patches_src: "{{ kubeadm_patches_src }}"
    prune_patches: "{{ reconfigure_prune_patches }}"
    discard_manifest_edits: "{{ discard_manifest_edits }}"
  register: reconfigure_node
  when: inventory_hostname in kubernetes_cluster.selected

- name: Sum up the difference
  refit.k8s.reconfigure_summary:
    patches: "{{ kubeadm_patches_dir }}"
  register: reconfigure_summary
  run_once: true

- name: Plan the turns
  ansible.builtin.include_role:
    name: maintenance_plan
  vars:
    maintenance_purpose: reconfigure_cluster
    maintenance_title: Reconfigure the cluster
    maintenance_work: "{{ reconfigure_node.work }}"
    maintenance_drains: "{{ reconfigure_drain | bool and reconfigure_node.restarts_kubelet | default(false) }}"
    maintenance_details: "{{ reconfigure_summary.details }}"
    maintenance_last_steps: "{{ reconfigure_summary.last_steps }}"

- name: Rehearse the change
  when: reconfigure_rehearsal | bool and maintenance_plan.due | length > 0 and not ansible_check_mode
  block:
    - name: Try the new files on a copy
      refit.k8s.rehearse_change:
        dir: "{{ rehearsal_dir | default(omit) }}"
        socket: "{{ cri_socket | default(omit) }}"
        timeout: "{{ rehearsal_timeout | default(omit) }}"
      when: inventory_hostname in maintenance_plan.due

    - name: Report on the rehearsal
      refit.k8s.rehearsal_report:
        version: "{{ reconfigure_read.version }}"
        rules: "{{ preflight_rules | default([]) }}"
        waive: "{{ preflight_waive | default([]) }}"
      run_once: true
