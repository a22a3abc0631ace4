- name: Require a target
  ansible.builtin.assert:
    that: kubernetes_version is defined or upgrade_scope == 'workers'
    fail_msg: Name the target, as in -e kubernetes_version=1.34.3.
    quiet: true
  run_once: true

- name: Plan the upgrade
  refit.k8s.plan: &request
    version: "{{ kubernetes_version | default(omit) }}"
    path: "{{ kubernetes_upgrade_path | default(omit) }}"
    hosts: "{{ kubernetes_cluster.selected }}"
    scope: "{{ upgrade_scope }}"
    max_parallel_workers: "{{ max_parallel_workers }}"
    gate: "{{ upgrade_gate }}"
    approve: "{{ upgrade_approve }}"
  register: upgrade_first_plan
  run_once: true

- name: Choose a patch of each minor version on the way
  when: upgrade_first_plan.open_minors | length > 0
  block:
    - name: Ask the package source
      ansible.builtin.include_role:
        name: kubernetes_binaries
        tasks_from: versions
      vars:
        kubernetes_minors: "{{ upgrade_first_plan.open_minors }}"
      when: inventory_hostname == ansible_play_hosts[0]

    - name: Plan with the newest patches
      refit.k8s.plan:
        <<: *request
        on_offer: "{{ kubernetes_versions_on_offer }}"
      run_once: true
