# With the defaults of the role kubernetes_cluster, which the first play does not load.
reconfigure_kubeconfig: "{{ kubernetes_kubeconfig | default('/etc/kubernetes/admin.conf') }}"
