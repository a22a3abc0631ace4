# Joins the chosen hosts that are no Nodes yet, at the cluster's version and with the edits that
# their peers carry. After any interruption, the same command does what is left. See docs/nodes.md.
#
#   refit run add_nodes -i INVENTORY
- name: Plan the joins
  hosts: kube_control_plane:kube_node
  <<: &settings
    gather_facts: false
    strategy: linear
    timeout: 0
    become: true
    any_errors_fatal: true
  roles:
    - role: kubernetes_cluster
      kubernetes_admits_outsiders: true
  tasks:
    - name: Check the hosts, and bring them what they need
      ansible.builtin.import_role:
        name: node_join
        tasks_from: plan

- name: Join the nodes
  hosts: "{{ hostvars.localhost.join_order | default('!all', true) }}"
  serial: "{{ hostvars.localhost.join_batch_sizes | default(1, true) }}"
  <<: *settings
  roles:
    - node_join
