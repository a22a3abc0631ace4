argument_specs:
  main:
    short_description: List, download or install the system's updates, without those of Kubernetes
    description: Sets `os_updates`, with the `packages` and whether a reboot is required.
    options:
      os_updates_state:
        type: str
        choices: [listed, downloaded, installed]
        description: How far to go. Only `listed` refreshes the package lists.
      patch_runtime:
        type: bool
        description: Update the container runtime too.
      patch_exclude:
        type: list
        description: More packages to leave alone, by name or with `*` and `?`.
      patch_package_manager: &manager
        type: str
        choices: [auto, apt, dnf, zypper]
        description: By default the system's own.
      patch_lock_timeout: &lock_timeout
        type: int
        description: Seconds to wait for another package manager, or for the install of an earlier run.
  record:
    short_description: Record on the Node that it is patched
    options:
      patch_package_manager: *manager
      patch_lock_timeout: *lock_timeout
