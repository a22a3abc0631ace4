maintenance_purpose: maintenance
maintenance_expect_reboot: false
node_reboot_timeout: 900
node_ready_timeout: 600
control_plane_settle: 20
