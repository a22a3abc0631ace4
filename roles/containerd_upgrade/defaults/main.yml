containerd_archives_from: ""
containerd_discard: []
containerd_timeout: 120
containerd_cache_dir: /var/cache/refit/containerd
node_ready_timeout: 600
control_plane_settle: 20
