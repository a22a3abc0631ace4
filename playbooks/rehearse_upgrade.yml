# Tries an upgrade to kubernetes_version on a copy of the cluster, and fails if the upgrade would. It
# fetches the binaries and images, and changes nothing in the cluster. See docs/rehearsal.md.
#
#   refit run rehearse_upgrade -i INVENTORY -e kubernetes_version=1.34.3
- name: Rehearse the upgrade
  hosts: kube_control_plane:kube_node
  gather_facts: false
  become: true
  any_errors_fatal: true
  strategy: linear
  timeout: 0
  vars:
    # Whatever the inventory says of upgrades.
    upgrade_rehearsal: true
    rehearsal_repeat: true
  roles:
    - kubernetes_cluster
    - upgrade_plan
  tasks:
    - name: Rehearse what is left to do
      when: upgrade_plan.hops | length > 0
      vars:
        kubernetes_hops: "{{ upgrade_plan.hops }}"
      block:
        - name: Fetch every hop's binaries
          ansible.builtin.include_role:
            name: kubernetes_binaries
            tasks_from: prove
          when: inventory_hostname in upgrade_plan.hosts

        - name: Mirror and pre-pull the images
          ansible.builtin.include_role:
            name: kubernetes_images
          vars:
            kubernetes_control_host: "{{ kubernetes_cluster.control_host }}"

        - name: Try each hop on a copy
          ansible.builtin.include_role:
            name: upgrade_rehearsal
