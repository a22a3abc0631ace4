upgrade_rehearsal: true
rehearsal_dir: /var/lib
rehearsal_timeout: 300
rehearsal_repeat: false
