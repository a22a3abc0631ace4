# Takes etcd, the manifests and the binaries back to a backup of an upgrade or of backup_cluster. All
# that was written to the cluster since is lost. It needs only SSH, and after any interruption the
# same command does what is left. See docs/restoring.md.
#
#   refit run restore_control_plane -i INVENTORY -e restore_backup=before-v1.33.4-20261225T064234Z
- name: Restore the control plane
  hosts: kube_control_plane:kube_node{{ ':etcd' if 'etcd' in groups else '' }}
  gather_facts: false
  strategy: linear
  timeout: 0
  become: true
  any_errors_fatal: true
  roles:
    - control_plane_restore
