containerd_source:
  archives_from: "{{ containerd_archives_from }}"
  ca_file: "{{ registry_ca_file | default('') }}"
  lock_timeout: "{{ kubernetes_package_lock_timeout | default('') }}"
  cache_dir: "{{ containerd_cache_dir }}"
