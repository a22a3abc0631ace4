argument_specs:
  main:
    short_description: List, mirror and pre-pull the images of all kubernetes_hops
    description: >-
      Run it on all nodes in one play, without serial. It takes the variables of
      kubernetes_image_list, kubernetes_image_mirror and kubernetes_image_prepull.
    options:
      prepull_images:
        type: bool
        description: Pull the images on the nodes.
      prepull_in_background:
        type: bool
        description: Only start this node's pulls. Run kubernetes_image_prepull later, to finish them.
