- name: Prepare the images
  # An upgrade with no hop left has nothing to prepare. With no version at all, the block is entered
  # so that kubernetes_image_list can say what is missing.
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

    # Once, since each host would otherwise read the variables of all the others.
    - name: Gather the sandbox images
      ansible.builtin.set_fact:
        kubernetes_runtime_sandbox_images: >-
          {{ ansible_play_hosts | map('extract', hostvars) | map(attribute='kubernetes_runtime', default={})
             | map(attribute='sandbox_image', default='') | select | unique | list }}
      run_once: true

    - name: List the images
      ansible.builtin.include_role:
        name: kubernetes_image_list
      vars:
        kubernetes_sandbox_images: "{{ kubernetes_runtime_sandbox_images }}"

    # Past its preparation, an upgrade needs no registry unless a node has lost an image.
    - name: See whether an earlier run has prepared the images
      ansible.builtin.set_fact:
        kubernetes_images_prepared: "{{ upgrade_plan is defined and kubernetes_cluster_images.is_prepared | default(false) }}"
      run_once: true

    - name: Confirm that the nodes still have them
      when: kubernetes_images_prepared and prepull_images | bool
      block:
        - name: Pull what a node has lost
          ansible.builtin.include_role:
            name: kubernetes_image_prepull
          vars:
            prepull_may_fail: true

        - name: Prepare them again if a node still lacks one
          ansible.builtin.set_fact:
            kubernetes_images_prepared: >-
              {{ ansible_play_hosts | map('extract', hostvars, 'kubernetes_image_pull') | reject('skipped')
                 | map(attribute='missing', default=['all']) | select | list | length == 0 }}
          run_once: true

    - name: Mirror the images
      ansible.builtin.include_role:
        name: kubernetes_image_mirror
      when: not kubernetes_images_prepared

    - name: Pre-pull the images
      ansible.builtin.include_role:
        name: kubernetes_image_prepull
      when: not kubernetes_images_prepared and prepull_images | bool and not prepull_in_background | bool

    - name: Start the other nodes' pulls
      ansible.builtin.include_role:
        name: kubernetes_image_prepull
        tasks_from: start
      when: not kubernetes_images_prepared and prepull_images | bool and prepull_in_background | bool
