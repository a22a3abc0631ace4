- name: Write the new files, and wait for each component
  refit.k8s.reconfigure_apply:
    kubeconfig: "{{ reconfigure_kubeconfig }}"
    timeout: "{{ reconfigure_timeout }}"

# A controller manager or a scheduler may pass its probes, and exit once it leads.
- name: Wait for the control plane to stay up
  refit.k8s.control_plane_wait:
    timeout: "{{ reconfigure_timeout }}"
    steady: "{{ control_plane_settle | default(20) }}"
  when: "'kube_control_plane' in group_names"
