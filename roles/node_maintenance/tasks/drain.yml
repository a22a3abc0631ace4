# The pods of a one-node cluster have nowhere to go.
- name: Empty the node
  when: kubernetes_cluster.nodes | length > 1
  block:
    - name: Drain the node
      ansible.builtin.import_role:
        name: node_drain
  rescue:
    - name: Give the node back
      ansible.builtin.import_tasks: finish.yml

    - name: Stop, with the node back in service
      ansible.builtin.fail:
        msg: "{{ ansible_failed_result.msg | default('The drain of another node failed.') }}"

- name: Confirm the Lease
  refit.k8s.lease:
