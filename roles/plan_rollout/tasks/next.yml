- name: Choose the Plan's nodes
  refit.k8s.plan_next:
    hosts: "{{ kubernetes_cluster.selected }}"
  register: plan_next

- name: Hand the Plan to the play that follows
  ansible.builtin.set_fact:
    plan_current: "{{ plan_next.plan }}"
    plan_hosts: "{{ [] if ansible_check_mode else plan_next.plan.hosts }}"
    plans_left: "{{ plan_next.left }}"
  delegate_to: localhost
  delegate_facts: true

# A node that an earlier run left unfinished may itself be why the cluster is unhealthy.
- name: Decide whether the cluster is healthy enough
  ansible.builtin.import_role:
    name: cluster_health
    tasks_from: baseline
  vars:
    health_resumed: "{{ plan.disturbed | length > 0 }}"
  when:
    - plan.hosts | length > 0
    - plan.disturbed | length == 0 or health_gate == 'relaxed'

- name: Look for what would block a drain
  ansible.builtin.import_role:
    name: plan_node
    tasks_from: check
  when: plan.drains and plan.hosts | length > 0 and plan.disturbed | length == 0
