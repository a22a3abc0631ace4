- name: Wait for nodes and workloads to be healthy
  refit.k8s.health_wait:
    ignore: "{{ health_ignore }}"
    prometheus: "{{ health_prometheus }}"
    timeout: "{{ health_timeout }}"
    steady: "{{ health_steady }}"
  run_once: true
