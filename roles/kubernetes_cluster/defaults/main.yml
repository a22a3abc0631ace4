kubernetes_kubeconfig: /etc/kubernetes/admin.conf
kubernetes_api_timeout: 420
node_selector: ""
unmanaged_nodes: []
kubernetes_admits_outsiders: false
kubernetes_admits_absentees: false
