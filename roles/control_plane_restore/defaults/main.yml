restore_backup: ""
restore_confirm: false
restore_without: []
restore_roll_back_workers: true
restore_etcd_tool: ""
restore_health_timeout: 180

backup_dir: ~/refit-backups
backup_password: ""
cri_socket: ""
kubernetes_kubeconfig: /etc/kubernetes/admin.conf
prepull_retries: 3
prepull_timeout: 900
node_ready_timeout: 600
control_plane_settle: 20
health_ignore: []
