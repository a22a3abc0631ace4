kubelet_is_old: "{{ kubelet_node.kubelet_version is version(kubernetes_hop | regex_replace('^v', ''), '<') }}"
