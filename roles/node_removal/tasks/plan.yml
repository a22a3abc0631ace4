- name: Work out what is left to do
  refit.k8s.removal_plan:
    hosts: "{{ kubernetes_cluster.selected }}"
    etcd: "{{ groups.etcd | default([]) }}"
    etcd_member: "{{ remove_etcd_member or omit }}"
  register: removal_plan
  run_once: true

# An unfinished node has displaced pods. A re-run therefore keeps the first run's health baseline.
- name: Take the health baseline
  when: removal_plan.hosts | length > 0 and not removal_plan.resumed
  block:
    - name: Check the cluster's health
      ansible.builtin.import_role:
        name: cluster_health
        tasks_from: baseline
      when: not removal_plan.is_down

    # A node that is down ails the cluster, and its removal is the cure.
    - name: Tolerate what is unhealthy already
      refit.k8s.health_baseline:
        gate: relaxed
        ignore: "{{ health_ignore | default([]) }}"
      when: removal_plan.is_down
      run_once: true

- name: Check that the cluster can do without all of them
  ansible.builtin.import_role:
    name: node_drain
    tasks_from: check
  vars:
    drain_hosts: "{{ removal_plan.drained }}"
    drain_batch_sizes: ["{{ removal_plan.drained | length }}"]
    drain_for_good: true
  when: removal_plan.drained | length > 0
  run_once: true

- name: Show the plan
  refit.k8s.propose:
    title: Remove nodes
    steps: "{{ removal_plan.steps }}"
    details: "{{ removal_plan.details }}"
  run_once: true

- name: Ask
  refit.k8s.removal_confirm:
  when: removal_plan.hosts | length > 0 and not remove_confirm | bool
  run_once: true

# A play's hosts are chosen before it has a host, so they are read from localhost's facts.
- name: Hand the order to the play that follows
  ansible.builtin.set_fact:
    removal_order: "{{ [] if ansible_check_mode else removal_plan.hosts }}"
  delegate_to: localhost
  delegate_facts: true
  run_once: true
