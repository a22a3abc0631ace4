# Upgrades the workers in batches, by default to the version that the control plane runs.
#
#   refit run upgrade_workers -i INVENTORY -e max_parallel_workers=20%
- name: Upgrade the workers only
  ansible.builtin.import_playbook: upgrade_cluster.yml
  vars:
    upgrade_scope: workers
