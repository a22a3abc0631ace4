- name: Remove the note from the Node
  refit.k8s.maintenance:
    purpose: "{{ maintenance_purpose }}"
    state: finished
