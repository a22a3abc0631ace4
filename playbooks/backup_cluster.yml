# Backs up etcd and the control planes' files, and proves the backup by starting it in a sandbox. It
# is made for a schedule, and works on a cluster that is unwell. restore_control_plane takes the
# backup's name. See docs/upkeep.md.
#
#   refit run backup_cluster -i INVENTORY -e backup_keep_on_nodes=2 -e backup_keep_on_jump_host=14
- name: Back up the cluster
  hosts: kube_control_plane
  gather_facts: false
  strategy: linear
  timeout: 0
  become: true
  any_errors_fatal: true
  roles:
    - scheduled_backup
