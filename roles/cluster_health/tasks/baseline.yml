- name: Take the health baseline
  refit.k8s.health_baseline:
    gate: "{{ health_gate }}"
    ignore: "{{ health_ignore }}"
  run_once: true

- name: Try the Prometheus queries
  refit.k8s.health_queries:
    prometheus: "{{ health_prometheus }}"
    resumed: "{{ health_resumed }}"
  when: health_prometheus != {}
  run_once: true
