argument_specs:
  main:
    short_description: Pull the images of kubernetes_image_plan through each node's own runtime
    options: &options
      prepull_additional_images:
        type: bool
        description: Also pull the additional images on every node, under their mirrored names.
      prepull_retries:
        type: int
        description: How often a pull is repeated after a fault that may pass.
      prepull_timeout:
        type: int
        description: Seconds that one pull may take.
      cri_socket:
        type: str
        description: The runtime's socket. By default the one that the kubelet uses.
  inspect:
    short_description: Register kubernetes_runtime, with the node's CRI socket and sandbox image
    options: *options
