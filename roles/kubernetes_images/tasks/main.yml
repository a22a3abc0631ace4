- name: Prepare the images
  # An upgrade with no hop left has nothing to prepare. With no version at all, listing explains.
  when: kubernetes_hops | length > 0 or kubernetes_version is not defined
  block:
    - name: Verify the bundle
      ansible.builtin.include_role:
        name: kubernetes_image_mirror
        tasks_from: verify_bundle
      when: kubernetes_bundle | length > 0

    - name: Find each node's sandbox image
      ansible.builtin.include_role:
        name: kubernetes_image_prepull
        tasks_from: inspect
      when: prepull_images | bool

    - name: List the images
      ansible.builtin.include_role:
        name: kubernetes_image_list
      vars:
        kubernetes_sandbox_images: >-
          {{ ansible_play_hosts | map('extract', hostvars) | map(attribute='kubernetes_runtime', default={})
             | map(attribute='sandbox_image', default='') | select | unique | list }}

    - name: Mirror the images
      ansible.builtin.include_role:
        name: kubernetes_image_mirror

    - name: Pre-pull the images
      ansible.builtin.include_role:
        name: kubernetes_image_prepull
      when: prepull_images | bool
