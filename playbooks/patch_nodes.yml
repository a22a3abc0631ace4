# Installs the operating system's updates node by node, and reboots the nodes that ask for it. After
# any interruption, the same command does what is left. See docs/patching.md.
#
#   refit run patch_nodes -i INVENTORY
- name: Plan the patching
  hosts: kube_control_plane:kube_node
  gather_facts: false
  strategy: linear
  timeout: 0
  become: true
  any_errors_fatal: true
  pre_tasks:
    - name: Outwait a reboot that is under way
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: rejoin
  roles:
    - kubernetes_cluster
    - patch_plan

- name: Patch the nodes
  hosts: "{{ hostvars.localhost.patch_order | default('!all', true) }}"
  serial: "{{ hostvars.localhost.patch_batch_sizes | default(1, true) }}"
  gather_facts: false
  strategy: linear
  timeout: 0
  become: true
  any_errors_fatal: true
  roles:
    - patch_node
