argument_specs:
  main:
    short_description: Back up etcd and the control planes' files, prove the backup, and remove old ones
    description: >-
      The play must have the control planes in one batch. It needs no role before it, and neither the workers nor the
      API server. It registers scheduled_backup, with the backup's `name` and its `path` on the jump host.
    options:
      backup_prove:
        type: bool
        description: Start a control plane on the backup, in a sandbox.
      backup_keep_on_nodes:
        type: int
        description: How many scheduled backups each control plane keeps. By default all.
      backup_keep_on_jump_host:
        type: int
        description: How many of this cluster's scheduled backups the jump host keeps. By default all.
      backup_fresh_hours:
        type: float
        description: Take no backup while the jump host has a sound one that is younger than this.
      backup_api_timeout:
        type: int
        description: Seconds to wait for the API server, before going on without the Lease.
      backup_dir:
        type: str
        description: Where the jump host keeps backups.
      backup_password:
        type: str
        no_log: true
        description: Encrypts the copies on the jump host.
      cri_socket:
        type: str
        description: The runtime's socket. By default the one that the kubelet uses.
      health_ignore:
        type: raw
        description: The nodes and workloads whose health is not worth a warning.
      kubernetes_kubeconfig:
        type: str
        description: What kubectl uses on the control planes.
      rehearsal_dir:
        type: str
        description: The folder on the node in which the proof's scratch folder is made.
      rehearsal_timeout:
        type: int
        description: Seconds that each component of the proof may take to be ready.
      unmanaged_nodes:
        type: raw
        description: Further Nodes whose health is not worth a warning.
