- name: Note what the node lacks
  ansible.builtin.set_fact:
    maintenance_lack: "{{ maintenance_work | string | trim }}"
    maintenance_lack_drains: "{{ maintenance_drains | bool }}"
  when: inventory_hostname in kubernetes_cluster.selected

- name: Order the nodes
  refit.k8s.maintenance_plan:
    purpose: "{{ maintenance_purpose }}"
    work: "{{ dict(chosen | zip(chosen | map('extract', hostvars, 'maintenance_lack'))) }}"
    etcd: "{{ groups.etcd | default([]) }}"
    max_parallel_workers: "{{ max_parallel_workers }}"
  vars:
    # In check mode a host may have dropped out with a blocker.
    chosen: "{{ kubernetes_cluster.selected | select('in', ansible_play_hosts) | list }}"
  register: maintenance_plan
  run_once: true

# An unfinished node has used up disruption budgets and displaced pods. A re-run therefore skips these
# checks, and keeps the health baseline that the first run saved on that node.
- name: Refuse what would stop the run halfway
  when: maintenance_plan.hosts | length > 0 and not maintenance_plan.resumed
  block:
    - name: Check the cluster's health
      ansible.builtin.import_role:
        name: cluster_health
        tasks_from: baseline

    - name: Check that every node can be drained
      ansible.builtin.import_role:
        name: node_drain
        tasks_from: check
      vars:
        drain_hosts: >-
          {{ maintenance_plan.hosts | map('extract', hostvars) | selectattr('maintenance_lack_drains')
             | map(attribute='inventory_hostname') | list }}
        drain_batch_sizes: "{{ maintenance_plan.batch_sizes if drain_hosts == maintenance_plan.hosts else [] }}"
      when: kubernetes_cluster.nodes | length > 1 and drain_hosts | length > 0
      run_once: true

- name: Show the plan
  refit.k8s.propose:
    title: "{{ maintenance_title }}"
    steps: "{{ maintenance_plan.steps + maintenance_last_steps }}"
    details: "{{ maintenance_details }}"
  run_once: true

# A play's hosts are chosen before it has a host, so they are read from localhost's facts.
- name: Hand the order to the play that follows
  ansible.builtin.set_fact:
    maintenance_order: "{{ [] if ansible_check_mode else maintenance_plan.hosts }}"
    maintenance_batch_sizes: "{{ maintenance_plan.batch_sizes }}"
  delegate_to: localhost
  delegate_facts: true
  run_once: true
