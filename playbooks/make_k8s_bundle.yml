# Writes one file with the images and binaries of every hop. It needs no cluster. See docs/binaries.md.
#
#   refit run make_k8s_bundle -e kubernetes_bundle=k8s.tar -e '{"kubernetes_upgrade_path": ["1.33.4", "1.34.3"]}'
- name: Make an air-gap bundle
  hosts: localhost
  gather_facts: false
  strategy: linear
  timeout: 0
  vars:
    kubernetes_release_source: "{{ kubernetes_binaries_from | default('https://dl.k8s.io/release', true) }}"
  tasks:
    - name: Check that the bundle is named
      ansible.builtin.fail:
        msg: "Name the file to write, as in: -e kubernetes_bundle=k8s.tar"
      when: not kubernetes_bundle | default('')

    - name: List the images
      ansible.builtin.include_role:
        name: kubernetes_image_list
      vars:
        kubernetes_control_host: localhost
        kubernetes_follow_cluster: false
        # Not from the bundle, which is yet to be written.
        kubernetes_binary_source:
          binaries_from: "{{ kubernetes_release_source }}"
          ca_file: "{{ registry_ca_file | default('') }}"

    - name: Write the bundle
      ansible.builtin.include_role:
        name: kubernetes_image_mirror
        tasks_from: bundle
