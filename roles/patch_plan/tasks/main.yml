- name: Ask the nodes what they lack
  ansible.builtin.import_role:
    name: os_updates
  vars:
    os_updates_state: listed
  when: inventory_hostname in kubernetes_cluster.selected

- name: Show the packages
  ansible.builtin.debug:
    msg: "{{ os_updates.packages | join(' ') }}"
  when: ansible_check_mode and os_updates.packages | default([]) | length > 0

- name: Plan the patching
  refit.k8s.patch_plan:
    updates: "{{ dict(chosen | zip(chosen | map('extract', hostvars, 'os_updates'))) }}"
    etcd: "{{ groups.etcd | default([]) }}"
    max_parallel_workers: "{{ max_parallel_workers }}"
  vars:
    chosen: "{{ kubernetes_cluster.selected }}"
  register: patch_plan
  run_once: true

- name: Record the nodes that lack nothing
  ansible.builtin.import_role:
    name: os_updates
    tasks_from: record
  when: inventory_hostname in kubernetes_cluster.selected and inventory_hostname not in patch_plan.hosts

# An unfinished node has used up disruption budgets and displaced pods. A re-run therefore skips these
# checks, and keeps the health baseline that the first run saved on that node.
- name: Refuse what would stop the run halfway
  when: patch_plan.hosts | length > 0 and not patch_plan.resumed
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
        drain_hosts: "{{ patch_plan.hosts }}"
        drain_batch_sizes: "{{ patch_plan.batch_sizes }}"
      when: kubernetes_cluster.nodes | length > 1
      run_once: true

# A play's hosts are chosen before it has a host, so they are read from localhost's facts.
- name: Hand the order to the play that follows
  ansible.builtin.set_fact:
    patch_order: "{{ [] if ansible_check_mode else patch_plan.hosts }}"
    patch_batch_sizes: "{{ patch_plan.batch_sizes }}"
  delegate_to: localhost
  delegate_facts: true
  run_once: true
