node_ready_timeout: 600
control_plane_settle: 20
