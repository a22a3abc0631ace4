- name: Export the images
  run_once: true
  refit.k8s.image_export:
    images: "{{ kubernetes_image_plan.images }}"
    dest: "{{ image_archive }}"
    access: "{{ kubernetes_registry_access }}"
