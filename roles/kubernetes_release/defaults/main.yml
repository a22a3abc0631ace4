# The versions on the way to kubernetes_version, and that version.
kubernetes_hops: >-
  {{ (kubernetes_upgrade_path.split(',') | select | list if kubernetes_upgrade_path | default([]) is string
      else kubernetes_upgrade_path | default([], true))
     + ([kubernetes_version] if kubernetes_version is defined else []) }}

kubernetes_bundle: ""
kubernetes_binaries_from: ""
kubernetes_package_manager: auto
kubernetes_package_repository: ""
kubernetes_package_key: ""
kubernetes_package_lock_timeout: 300

kubernetes_config_dir: /etc/kubernetes
kubernetes_staging_dir: /usr/local/kubernetes
kubernetes_cache_dir: /var/cache/refit/kubernetes

# The settings above, in the form that the modules take.
kubernetes_binary_source:
  bundle: "{{ kubernetes_bundle }}"
  binaries_from: "{{ kubernetes_binaries_from }}"
  package_manager: "{{ kubernetes_package_manager }}"
  repository: "{{ kubernetes_package_repository }}"
  key: "{{ kubernetes_package_key }}"
  lock_timeout: "{{ kubernetes_package_lock_timeout }}"
  cache_dir: "{{ kubernetes_cache_dir }}"
  ca_file: "{{ registry_ca_file | default('') }}"
