# Takes the chosen workers back to kubernetes_version, if the skew rules allow it. After any
# interruption, the same command does what is left. See docs/nodes.md.
#
#   refit run rollback_workers -i INVENTORY --limit w1 -e kubernetes_version=1.32.3
- name: Plan the rollback
  hosts: kube_control_plane:kube_node
  <<: &settings
    gather_facts: false
    strategy: linear
    timeout: 0
    become: true
    any_errors_fatal: true
  roles:
    - kubernetes_cluster
    - worker_rollback

- name: Roll back the workers
  hosts: "{{ hostvars.localhost.maintenance_order | default('!all', true) }}"
  serial: "{{ hostvars.localhost.maintenance_batch_sizes | default(1, true) }}"
  <<: *settings
  roles:
    - role: maintenance_turn
      vars:
        maintenance_purpose: rollback_workers
        maintenance_role: worker_rollback
        maintenance_tasks: node
