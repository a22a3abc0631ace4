# What `refit cluster status` shows. It changes nothing, and takes no Lease.
- name: Look at the cluster
  hosts: kube_control_plane:kube_node
  gather_facts: false
  become: true
  tasks:
    - name: Ask the nodes and the API server
      refit.k8s.status:
        control_planes: "{{ groups.kube_control_plane | default([]) }}"
        workers: "{{ groups.kube_node | default([]) }}"
        kubeconfig: "{{ kubernetes_kubeconfig | default(omit) }}"
      run_once: true
