image_archive: ""
kubernetes_architectures: [amd64]
kubernetes_bundle_checksum: ""

local_registry_username: ""
local_registry_password: ""
registry_overrides: {}
registry_logins: {}
registry_docker_config: ""
insecure_registries: []
registry_ca_file: ""
registry_proxy: ""
registry_no_proxy: []
registry_parallel: 6
registry_retries: 5
registry_timeout: 60

# The settings above, in the form that the modules take.
kubernetes_registry_access:
  overrides: "{{ registry_overrides }}"
  logins: "{{ registry_logins }}"
  docker_config: "{{ registry_docker_config }}"
  insecure: "{{ insecure_registries }}"
  ca_file: "{{ registry_ca_file }}"
  proxy: "{{ registry_proxy }}"
  no_proxy: "{{ registry_no_proxy }}"
  parallel: "{{ registry_parallel }}"
  retries: "{{ registry_retries }}"
  timeout: "{{ registry_timeout }}"
