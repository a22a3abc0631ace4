kubernetes_hop: "{{ kubernetes_version }}"
kubernetes_minors: []
