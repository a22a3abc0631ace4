- name: Patch the node
  vars:
    maintenance_purpose: patch
    drain_purpose: patch
  block:
    # A node that an earlier run left out of service may itself be why the cluster is unhealthy.
    - name: Begin only on a healthy cluster
      ansible.builtin.import_role:
        name: cluster_health
      when: inventory_hostname not in patch_plan.out_of_service

    - name: Download while the node still works
      ansible.builtin.import_role:
        name: os_updates
      vars:
        os_updates_state: downloaded
      when: inventory_hostname in patch_plan.due

    - name: Begin
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: begin

    - name: Drain, install and reboot
      ansible.builtin.import_tasks: install.yml
      when: inventory_hostname in patch_plan.due

    - name: Wait for the node
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: settle

    - name: Record the patch
      ansible.builtin.import_role:
        name: os_updates
        tasks_from: record

    - name: Put the node back in service
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: return
  rescue:
    - name: Collect diagnostics and stop
      ansible.builtin.import_role:
        name: node_diagnostics
