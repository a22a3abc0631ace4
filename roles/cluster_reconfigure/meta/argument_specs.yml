argument_specs:
  main:
    short_description: Compare the nodes with the declared configuration, show the difference, and rehearse it
    description: Also takes the variables of maintenance_plan, and rehearsal_dir, rehearsal_timeout and preflight_waive.
    options:
      kubeadm_config_src:
        type: raw
        description: >-
          A file on the jump host, or a list of them, with a ClusterConfiguration, a KubeletConfiguration or both.
          Each takes the place of the cluster's.
      kubeadm_patches_src:
        type: str
        description: A folder of kubeadm patches on the jump host. Each host may have its own.
      kubeadm_patches_dir:
        type: str
        description: The folder of kubeadm patches on each node.
      reconfigure_prune_patches:
        type: bool
        description: Remove the nodes' patches that are not in kubeadm_patches_src, and what they changed.
      discard_manifest_edits:
        type: bool
        description: Drop what was put into the manifests or the kubelet's configuration by hand.
      reconfigure_rehearsal:
        type: bool
        description: Try the change on a copy first.
      reconfigure_drain:
        type: bool
        description: Drain a node before its kubelet restarts.
      reconfigure_timeout: &timeout
        type: int
        description: Seconds that each component may take to come up, before the node is taken back.
      reconfigure_export_dir:
        type: str
        description: Change nothing, and write the configuration and the hand edits to this folder on the jump host.
  recover:
    short_description: Wait for a control plane that an earlier run was changing, or take it back
    options:
      reconfigure_timeout: *timeout
  roll_out:
    short_description: Give the play's nodes their turn, and take back one that does not come up
  apply:
    short_description: Write the node's new files
  plan_way_back:
    short_description: Order the nodes that a failed change has reached
  take_back_static_pods:
    short_description: Give a control plane its old manifests and certificates
  take_back:
    short_description: Give the node its old files, under a drain if the kubelet restarts
  finish:
    short_description: Store the change in kubeadm's ConfigMaps, or fail with the reason why it was taken back
