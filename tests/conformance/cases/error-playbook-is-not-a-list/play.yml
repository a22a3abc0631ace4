hosts: all
tasks: []
