- name: Check the choice of workers and the version skew
  refit.k8s.rollback_plan:
    version: "{{ kubernetes_version }}"
    hosts: "{{ kubernetes_cluster.selected }}"
    chosen: "{{ ansible_limit is defined or node_selector | default('', true) != '' }}"
    all: "{{ rollback_all_workers }}"
  register: rollback_plan
  run_once: true

- name: Prove that the release can be had and takes the node's settings
  when: inventory_hostname in rollback_plan.work
  become: true
  block:
    - name: Download kubeadm, kubelet and kubectl
      refit.k8s.binary_fetch:
        versions: ["{{ rollback_plan.version }}"]
        fit: exactly
        source: "{{ kubernetes_binary_source }}"

    - name: Try the kubelet with the flags and the configuration that the node has
      refit.k8s.rehearse_rollback:
        version: "{{ rollback_plan.version }}"
        source: "{{ kubernetes_binary_source }}"
        dir: "{{ rehearsal_dir | default(omit) }}"
      when: upgrade_rehearsal | default(true) | bool
  rescue:
    - name: Count the failure among the plan's blockers
      refit.k8s.note_blocker:
        message: "{{ ansible_failed_task.name }}: {{ ansible_failed_result.msg | default('It failed.') }}"
      when: ansible_check_mode and ansible_failed_result is defined

    - name: Stop
      refit.k8s.stop:
      when: not ansible_check_mode

# Such a worker may be why the cluster is unhealthy. As unfinished work, it goes first and needs no
# healthy cluster to begin.
- name: Take over the workers that an upgrade left cordoned
  when: rollback_plan.left_cordoned | length > 0
  block:
    - name: Make their cordons the rollback's
      refit.k8s.rollback_take_over:
        version: "{{ rollback_plan.version }}"
        hosts: "{{ rollback_plan.left_cordoned }}"
      run_once: true

    - name: Keep their health out of the plan's blockers
      ansible.builtin.set_fact:
        health_gate: relaxed
      when: ansible_check_mode

- name: Plan the rollback
  ansible.builtin.import_role:
    name: maintenance_plan
  vars:
    maintenance_purpose: rollback_workers
    maintenance_title: Roll back workers to {{ rollback_plan.version }}
    maintenance_work: "{{ rollback_plan.work[inventory_hostname] | default('') }}"
