argument_specs:
  rejoin:
    short_description: Wait for nodes that an earlier run left rebooting; comes before the role kubernetes_cluster
    options:
      node_reboot_timeout: &reboot_timeout
        type: int
        description: Seconds that a node may take to go down and answer again.
  begin:
    short_description: Note the work and the boot id on the Node, before the cordon
    description: Sets `maintenance`, which says whether the work is `resumed` and whether the node has `rebooted` since.
    options:
      maintenance_purpose: &purpose
        type: str
        description: What the work is. Give node_drain the same as drain_purpose.
      node_reboot_timeout: *reboot_timeout
  drain:
    short_description: Drain the node, or give it back and stop; a one-node cluster is not drained
    description: Also takes the variables of node_drain.
    options:
      maintenance_purpose: *purpose
  reboot:
    short_description: Reboot the node, unless this work has done so already
    options:
      maintenance_purpose: *purpose
      node_reboot_timeout: *reboot_timeout
  settle:
    short_description: Wait for the node, a Ready from its present boot, and its static pods
    description: Sets `maintenance_boot`, which says whether the node has `rebooted`.
    options:
      maintenance_expect_reboot:
        type: bool
        description: Insist on a new boot id, as after a script that lost its connection.
      node_reboot_timeout: *reboot_timeout
      node_ready_timeout:
        type: int
        description: Seconds to wait for the Node, and its static pods, once the machine answers.
      control_plane_settle:
        type: int
        description: Seconds that a control plane's static pods must run without a restart after a reboot.
  return:
    short_description: Lift the work's cordon, wait for a healthy cluster, and remove the note
    description: Also takes the variables of cluster_health.
    options:
      maintenance_purpose: *purpose
  finish:
    short_description: Lift the work's cordon, and remove its note
    options:
      maintenance_purpose: *purpose
  abandon:
    short_description: Remove the note alone, as after a drain that failed
    options:
      maintenance_purpose: *purpose
