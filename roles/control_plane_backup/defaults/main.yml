backup_dir: ~/refit-backups
backup_password: ""
