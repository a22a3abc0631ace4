- name: Start to pull the images
  become: true
  refit.k8s.head_start:
    module: refit.k8s.image_pull
    arguments:
      images: "{{ kubernetes_image_plan.images }}"
      control_plane: "{{ 'kube_control_plane' in group_names }}"
      additional: "{{ prepull_additional_images }}"
      sandbox_image: "{{ kubernetes_runtime.sandbox_image }}"
      socket: "{{ kubernetes_runtime.socket }}"
      retries: 0
      timeout: "{{ prepull_timeout }}"
    forks: "{{ ansible_forks }}"
  async: 86400
  poll: 0
  register: kubernetes_image_head_start
  changed_when: false
  when: kubernetes_runtime is not skipped
