- name: Find the container runtime
  ansible.builtin.include_tasks: inspect.yml
  when: kubernetes_runtime is not defined

- name: Wait for the pulls that have been started
  become: true
  refit.k8s.head_start_wait:
    jid: "{{ kubernetes_image_head_start.ansible_job_id }}"
  when: kubernetes_image_head_start.ansible_job_id is defined

- name: Pull the images through the node's runtime
  become: true
  refit.k8s.image_pull:
    images: "{{ kubernetes_image_plan.images }}"
    control_plane: "{{ 'kube_control_plane' in group_names }}"
    additional: "{{ prepull_additional_images }}"
    sandbox_image: "{{ kubernetes_runtime.sandbox_image }}"
    socket: "{{ kubernetes_runtime.socket }}"
    retries: "{{ 0 if prepull_may_fail | default(false) else prepull_retries }}"
    timeout: "{{ prepull_timeout }}"
  register: kubernetes_image_pull
  failed_when: kubernetes_image_pull is failed and not prepull_may_fail | default(false)
  when: kubernetes_runtime is not skipped

- name: Say why nothing is pulled
  ansible.builtin.debug:
    msg: >-
      Nothing is pre-pulled here: this host has not joined a cluster
      (it has no {{ kubernetes_config_dir }}/kubelet.conf). Set cri_socket to pull all the same.
  when: kubernetes_runtime is skipped
