- hosts: kube_control_plane
  gather_facts: false
  tasks:
    - refit.k8s.connect:
        control_planes: "{{ groups.kube_control_plane }}"
        workers: "{{ groups.kube_node }}"
        kubeconfig: "{{ kubeconfig }}"

- hosts: "{{ groups.kube_node[:batches | int] }}"
  gather_facts: false
  serial: 1
  tasks:
    - ansible.builtin.uri:
        url: http://127.0.0.1:{{ meter }}/before
    - refit.k8s.health_wait:
        timeout: 0
    - ansible.builtin.uri:
        url: http://127.0.0.1:{{ meter }}/after
