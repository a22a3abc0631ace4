argument_specs:
  main:
    short_description: Back up etcd, the PKI, the manifests and the encryption configuration of every control plane
    options:
      kubernetes_hop:
        type: raw
        required: true
        description: The version that the backup precedes. It is part of the backup's name.
      backup_dir:
        type: str
        description: Where the jump host keeps backups.
      backup_password:
        type: str
        no_log: true
        description: Encrypts the copies on the jump host.
