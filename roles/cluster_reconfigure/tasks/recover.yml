- name: Wait for a change that was under way, or take it back
  refit.k8s.reconfigure_recover:
    kubeconfig: "{{ reconfigure_kubeconfig }}"
    timeout: "{{ reconfigure_timeout }}"
  # Whether the run can do without a host is judged when it connects.
  ignore_unreachable: true
