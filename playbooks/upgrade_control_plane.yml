# Backs up the control planes and upgrades them one at a time. The workers stay as they are.
#
#   refit run upgrade_control_plane -i INVENTORY -e kubernetes_version=1.33.4
- name: Upgrade the control planes only
  ansible.builtin.import_playbook: upgrade_cluster.yml
  vars:
    upgrade_scope: control_plane
