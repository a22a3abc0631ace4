argument_specs:
  main:
    short_description: Copy the images of kubernetes_image_plan to the local registry, from the jump host
    options: &options
      image_archive:
        type: str
        description: An OCI layout archive on the jump host, to push from or to export to.
      kubernetes_bundle_checksum:
        type: str
        description: The SHA-256 that kubernetes_bundle must have. By default that in BUNDLE.sha256, if it is there.
      kubernetes_architectures:
        type: list
        elements: str
        description: The architectures whose binaries go into a bundle.
      local_registry_username:
        type: str
        description: The login at the local registry. By default Docker's is used.
      local_registry_password:
        type: str
        description: Its password.
      registry_overrides:
        type: dict
        description: Maps an upstream host to the HOST[:PORT][/PATH] to pull from instead.
      registry_logins:
        type: dict
        description: Maps other registries to their username and password.
      registry_docker_config:
        type: str
        description: Docker's config.json. By default that in $DOCKER_CONFIG or ~/.docker.
      insecure_registries:
        type: list
        elements: str
        description: The registries, as HOST[:PORT], that are spoken to in plain HTTP.
      registry_ca_file:
        type: str
        description: A PEM file on the jump host with authorities to trust besides the system's.
      registry_proxy:
        type: str
        description: A proxy's URL. By default HTTPS_PROXY, HTTP_PROXY and NO_PROXY apply.
      registry_no_proxy:
        type: list
        elements: str
        description: The hosts, domains and networks that registry_proxy is not used for.
      registry_parallel:
        type: int
        description: How many transfers run at once.
      registry_retries:
        type: int
        description: How often a request is repeated after a fault that may pass.
      registry_timeout:
        type: int
        description: Seconds that a connection may stay silent.
  export:
    short_description: Write the images of kubernetes_image_plan to image_archive
    options: *options
  bundle:
    short_description: Write those images, and the binaries of kubernetes_hops, to kubernetes_bundle
    options: *options
  verify_bundle:
    short_description: Check kubernetes_bundle against its checksums
    options: *options
