# Takes the chosen hosts out of the cluster, dead or alive, and keeps their labels and taints for
# add_nodes. After any interruption, the same command does what is left. See docs/nodes.md.
#
#   refit run remove_nodes -i INVENTORY --limit cp3
- name: Plan the removal
  hosts: kube_control_plane:kube_node
  <<: &settings
    gather_facts: false
    strategy: linear
    timeout: 0
    become: true
    any_errors_fatal: true
  pre_tasks:
    - name: Refuse to remove every node by accident
      ansible.builtin.assert:
        that: ansible_limit is defined
        fail_msg: Choose the hosts to remove, with --limit.
        quiet: true
      run_once: true
  roles:
    - role: kubernetes_cluster
      kubernetes_admits_outsiders: true
      kubernetes_admits_absentees: true
  tasks:
    - name: Plan, and ask
      ansible.builtin.import_role:
        name: node_removal
        tasks_from: plan

- name: Remove the nodes
  hosts: "{{ hostvars.localhost.removal_order | default('!all', true) }}"
  serial: 1
  <<: *settings
  roles:
    - node_removal
