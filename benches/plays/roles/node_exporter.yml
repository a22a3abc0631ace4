- hosts: all
  vars:
    node_exporter_binary_url: "{{ web }}/node_exporter.tar.gz"
    node_exporter_checksums_url: "{{ web }}/sha256sums.txt"
    node_exporter_local_cache_path: "{{ playbook_dir }}/cache"
  roles:
    - prometheus.prometheus.node_exporter
