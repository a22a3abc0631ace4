- name: Match the inventory to the cluster's Nodes
  become: true
  refit.k8s.connect:
    control_planes: "{{ groups.kube_control_plane | default([]) }}"
    workers: "{{ groups.kube_node | default([]) }}"
    needed: "{{ ansible_play_hosts_all }}"
    selector: "{{ node_selector or omit }}"
    unmanaged: "{{ unmanaged_nodes }}"
    outsiders: "{{ kubernetes_admits_outsiders }}"
    absentees: "{{ kubernetes_admits_absentees }}"
    kubeconfig: "{{ kubernetes_kubeconfig }}"
    api_timeout: "{{ kubernetes_api_timeout }}"
  register: kubernetes_cluster
  run_once: true

- name: Take the Lease
  refit.k8s.lease:
  run_once: true

- name: Leave out the unmanaged hosts
  ansible.builtin.meta: end_host
  when: inventory_hostname in kubernetes_cluster.unmanaged
