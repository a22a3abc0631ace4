health_gate: strict
health_ignore: []
health_timeout: 600
health_steady: 0
health_prometheus: {}
health_resumed: false
