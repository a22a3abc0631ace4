- name: Leave out the unmanaged Nodes
  ansible.builtin.import_role:
    name: kubernetes_cluster
    tasks_from: leave_out

- name: Look for expired certificates
  refit.k8s.certificate_rescue_plan:
    control_planes: "{{ groups.kube_control_plane | default([]) }}"
    workers: "{{ groups.kube_node | default([]) }}"
    kubeconfig: "{{ kubernetes_kubeconfig }}"
    within_days: "{{ renew_within_days }}"
    signers: "{{ groups.kube_control_plane | default([]) }}"
    chosen: "{{ ansible_play_hosts }}"
    has_selector: "{{ node_selector is truthy }}"
  register: certificate_rescue
  run_once: true

- name: Rescue
  ansible.builtin.include_tasks: rescue.yml
  when: certificate_rescue.hosts | length > 0
