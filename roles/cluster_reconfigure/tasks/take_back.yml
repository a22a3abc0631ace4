# As the role maintenance_turn, but an unhealthy cluster does not stop it. The nodes that still have the
# change may be the cause.
- name: Take the node back
  vars:
    maintenance_purpose: reconfigure_cluster
    drain_purpose: reconfigure_cluster
  block:
    - name: Begin
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: begin

    - name: Empty the node
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: drain
      when: maintenance_lack_drains

    - name: Put the old files back, and wait for each component
      refit.k8s.reconfigure_take_back:
        kubeconfig: "{{ reconfigure_kubeconfig }}"
        timeout: "{{ reconfigure_timeout }}"

    - name: Wait for the node
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: settle

    - name: Put the node back in service
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: finish

    - name: Give the displaced workloads time to recover
      ansible.builtin.import_role:
        name: cluster_health
      ignore_errors: true
