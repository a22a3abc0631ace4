backup_prove: true
backup_keep_on_nodes: null
backup_keep_on_jump_host: null
backup_fresh_hours: 0
backup_api_timeout: 30

backup_dir: ~/refit-backups
backup_password: ""
cri_socket: ""
health_ignore: []
kubernetes_kubeconfig: /etc/kubernetes/admin.conf
rehearsal_dir: /var/lib
rehearsal_timeout: 300
unmanaged_nodes: []
