- name: Keep journals, static pod logs, events, pending pods and budgets
  refit.k8s.diagnostics:
  when: collect_diagnostics | bool

- name: Stop
  refit.k8s.stop:
    examine: true
