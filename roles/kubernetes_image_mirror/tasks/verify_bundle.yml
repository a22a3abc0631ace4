- name: Verify the bundle
  run_once: true
  refit.k8s.bundle_verify:
    path: "{{ kubernetes_bundle }}"
    checksum: "{{ kubernetes_bundle_checksum }}"
