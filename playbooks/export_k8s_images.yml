# Writes a release's images to an OCI layout archive. It needs no cluster. See docs/images.md.
#
#   refit run export_k8s_images -e kubernetes_version=1.33.4 -e image_archive=images.tar
- name: Export the Kubernetes images
  hosts: localhost
  gather_facts: false
  strategy: linear
  timeout: 0
  tasks:
    - name: Check that the archive is named
      ansible.builtin.fail:
        msg: "Name the file to write, as in: -e image_archive=images.tar"
      when: not image_archive | default('')

    - name: List the images
      ansible.builtin.include_role:
        name: kubernetes_image_list
      vars:
        kubernetes_control_host: localhost
        kubernetes_follow_cluster: false

    - name: Export the images
      ansible.builtin.include_role:
        name: kubernetes_image_mirror
        tasks_from: export
