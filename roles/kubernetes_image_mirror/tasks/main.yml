- name: Copy the images to the local registry
  run_once: true
  refit.k8s.image_push:
    images: "{{ kubernetes_image_plan.images }}"
    archive: "{{ kubernetes_bundle or image_archive }}"
    username: "{{ local_registry_username }}"
    password: "{{ local_registry_password }}"
    access: "{{ kubernetes_registry_access }}"
  register: kubernetes_image_push
