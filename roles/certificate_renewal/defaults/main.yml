renew_within_days: 30
cri_socket: ""
node_ready_timeout: 600
control_plane_settle: 20
