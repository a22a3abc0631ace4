argument_specs:
  main:
    short_description: Renew a node's certificates that are due, restart what uses them, and confirm what is served
    options: &options
      renew_within_days:
        type: int
        description: A certificate that ends within so many days is renewed.
      cri_socket:
        type: str
        description: The container runtime's socket. By default it is the kubelet's.
      node_ready_timeout:
        type: int
        description: How many seconds a restarted static pod or kubelet may take.
      control_plane_settle:
        type: int
        description: For how many seconds the control plane must then run with no restart.
  review:
    short_description: Find a node's certificates that are due, and set certificate_review
    options: *options
