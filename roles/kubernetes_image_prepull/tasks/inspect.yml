- name: See whether the host is a node
  ansible.builtin.stat:
    path: "{{ kubernetes_config_dir }}/kubelet.conf"
    get_checksum: false
    get_mime: false
    get_attributes: false
  register: kubernetes_kubelet_conf
  failed_when: false

- name: Find the container runtime and its sandbox image
  become: true
  refit.k8s.runtime_info:
    socket: "{{ cri_socket }}"
  register: kubernetes_runtime
  # A folder that only root may enter is taken for a node's.
  when: cri_socket != '' or kubernetes_kubelet_conf.stat.exists | default(true)
