- name: Read the Plans
  refit.k8s.plan_read:
    files: "{{ plan_files }}"
  run_once: true

- name: Wait for nodes that an earlier run left restarting
  ansible.builtin.import_role:
    name: node_maintenance
    tasks_from: rejoin

- name: Reach the cluster
  ansible.builtin.import_role:
    name: kubernetes_cluster

- name: Find each Plan's version, Secrets and nodes
  refit.k8s.plan_survey:
    hosts: "{{ kubernetes_cluster.selected }}"
  register: plan_survey
  run_once: true

# A play's hosts are chosen before it has a host, so they are read from localhost's facts.
- name: Hand the Plans to the plays that follow
  ansible.builtin.set_fact:
    plan_leader: "{{ kubernetes_cluster.selected | first }}"
    plans_left: "{{ plan_survey.left }}"
  delegate_to: localhost
  delegate_facts: true
  run_once: true
