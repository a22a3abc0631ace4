- name: Uncordon
  refit.k8s.uncordon:
    purpose: "{{ maintenance_purpose }}"

- name: Wait for the displaced workloads
  ansible.builtin.import_role:
    name: cluster_health

# Until here the note tells the next run to wait for those workloads, rather than refuse.
- name: Record that the node is done
  refit.k8s.maintenance:
    purpose: "{{ maintenance_purpose }}"
    state: finished
