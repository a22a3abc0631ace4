argument_specs:
  main:
    short_description: Try each hop's programs on the nodes, where they can reach and change nothing
    description: Follows upgrade_plan and kubernetes_images in the same play. With --check it only says that it would run.
    options:
      upgrade_rehearsal:
        type: bool
        description: Rehearse the upgrade before anything is changed.
      rehearsal_dir:
        type: str
        description: The folder on the nodes in which the scratch folder is made. It needs room for twice etcd's database.
      rehearsal_timeout:
        type: int
        description: Seconds that each component of the copy may take to be ready.
      rehearsal_repeat:
        type: bool
        description: Rehearse again what an interrupted run of the same upgrade had passed.
