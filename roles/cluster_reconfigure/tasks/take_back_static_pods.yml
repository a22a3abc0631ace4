# This comes before any drain and has no health gate, since a bad scheduler or controller manager may
# be why the workloads do not recover.
- name: Take the static pods back
  vars:
    maintenance_purpose: reconfigure_cluster
  block:
    - name: Begin
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: begin

    - name: Put the old manifests back, and wait for each component
      refit.k8s.reconfigure_take_back:
        kubelet: false
        kubeconfig: "{{ reconfigure_kubeconfig }}"
        timeout: "{{ reconfigure_timeout }}"

    - name: Wait for the node
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: settle
