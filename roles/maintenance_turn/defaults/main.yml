maintenance_drains: true
maintenance_tasks: main
