- name: Take the health baseline
  refit.k8s.health_baseline:
    gate: "{{ health_gate }}"
    ignore: "{{ health_ignore }}"
  run_once: true
