- name: Uncordon
  refit.k8s.uncordon:
    purpose: "{{ maintenance_purpose }}"

- name: End the work
  ansible.builtin.import_tasks: abandon.yml
