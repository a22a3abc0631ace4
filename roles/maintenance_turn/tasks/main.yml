- name: Take the node's turn
  vars:
    drain_purpose: "{{ maintenance_purpose }}"
  block:
    # A node that an earlier run left out of service may itself be why the cluster is unhealthy.
    - name: Begin only on a healthy cluster
      ansible.builtin.import_role:
        name: cluster_health
      when: inventory_hostname not in maintenance_plan.out_of_service

    - name: Begin
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: begin

    - name: Empty the node
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: drain
      when: maintenance_drains | bool and inventory_hostname in maintenance_plan.due

    - name: Do the work
      ansible.builtin.include_role:
        name: "{{ maintenance_role }}"
        tasks_from: "{{ maintenance_tasks }}"

    - name: Wait for the node
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: settle

    - name: Put the node back in service
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: return
  rescue:
    - name: Collect diagnostics and stop
      ansible.builtin.import_role:
        name: node_diagnostics
