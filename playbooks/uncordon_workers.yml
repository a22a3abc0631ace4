# Lifts the cordons that refit set on the chosen workers, and nobody else's. See docs/draining.md.
#
#   refit run uncordon_workers -i INVENTORY
- name: Uncordon workers
  hosts: kube_node:!kube_control_plane
  gather_facts: false
  strategy: linear
  timeout: 0
  become: true
  roles:
    - kubernetes_cluster
  tasks:
    - name: Uncordon
      refit.k8s.uncordon:
      when: inventory_hostname in kubernetes_cluster.selected
