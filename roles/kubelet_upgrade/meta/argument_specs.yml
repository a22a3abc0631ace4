argument_specs:
  main:
    short_description: Drain the node, replace its kubelet and kubectl, and bring it back
    options:
      kubernetes_hop:
        type: raw
        required: true
        description: The version to go to.
      node_ready_timeout:
        type: int
        description: Seconds to wait for the node, and its static pods, after the kubelet's restart.
      control_plane_settle:
        type: int
        description: Seconds that a control plane's static pods must then run without a restart.
