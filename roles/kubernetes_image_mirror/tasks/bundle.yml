- name: Write the bundle
  run_once: true
  refit.k8s.image_export:
    images: "{{ kubernetes_image_plan.images }}"
    dest: "{{ kubernetes_bundle }}"
    access: "{{ kubernetes_registry_access }}"
    versions: "{{ kubernetes_hops }}"
    architectures: "{{ kubernetes_architectures }}"
    binaries_from: "{{ kubernetes_release_source | default(kubernetes_binaries_from) }}"
