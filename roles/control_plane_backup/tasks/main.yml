- name: Back up the control planes
  block:
    - name: Take the backup before {{ kubernetes_hop }}
      refit.k8s.backup:
        before: "{{ kubernetes_hop }}"
        dir: "{{ backup_dir }}"
        password: "{{ backup_password }}"
      register: control_plane_backup
      run_once: true
  rescue:
    - name: Collect diagnostics and stop
      ansible.builtin.import_role:
        name: node_diagnostics
