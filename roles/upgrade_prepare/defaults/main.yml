prune_backups: false
