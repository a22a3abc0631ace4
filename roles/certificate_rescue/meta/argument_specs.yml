argument_specs:
  main:
    short_description: Bring back the hosts whose certificates have expired, with or without an API server
    description: >-
      In check mode it ends the play with its plan, if there is anything to rescue. It leaves the restart
      of etcd and the API servers to certificate_renewal. Also takes the variables of kubernetes_cluster
      and cluster_health.
    options:
      renew_within_days:
        type: int
        description: On such a control plane, the certificates that end within so many days are renewed too.
      cri_socket:
        type: str
        description: The container runtime's socket. By default it is the kubelet's.
      node_ready_timeout:
        type: int
        description: How many seconds a restarted static pod or kubelet may take.
