- name: Remove old backups, and what interrupted runs have left
  refit.k8s.backup_tidy:
    keep_on_nodes: "{{ backup_keep_on_nodes }}"
    keep_on_jump_host: "{{ backup_keep_on_jump_host }}"
    spare: "{{ scheduled_backup.name | default(omit) }}"
