# What Kubernetes' own programs stop accepting, where generated.yml cannot tell it all.

# kubeadm wrote these itself.
- {name: removed-flag, since: "1.24", component: kube-apiserver, flags: [insecure-port], kubeadm_writes: "0"}
- {name: removed-flag, since: "1.24", component: kube-controller-manager, flags: [port], kubeadm_writes: "0"}
- {name: removed-flag, since: "1.24", component: kube-scheduler, flags: [port], kubeadm_writes: "0"}
- {name: removed-flag, since: "1.27", component: kubelet, flags: [container-runtime], kubeadm_removes: true}

# These went in versions whose programs could not be asked.
- &logging
  name: removed-flag
  since: "1.26"
  component: kube-apiserver
  flags: [add-dir-header, alsologtostderr, log-backtrace-at, log-dir, log-file, log-file-max-size, logtostderr,
    one-output, skip-headers, skip-log-headers, stderrthreshold]
- {<<: *logging, component: kube-controller-manager}
- {<<: *logging, component: kube-scheduler}
- {<<: *logging, component: kube-proxy}
- {<<: *logging, component: kubelet}
- {name: removed-flag, since: "1.27", component: kubelet, flags: [master-service-namespace]}
- {name: removed-flag, since: "1.27", component: kube-controller-manager,
   flags: [pod-eviction-timeout, enable-taint-manager]}
- name: removed-config-version
  since: "1.27"
  api: kubeadm.k8s.io/v1beta2
  replacement: kubeadm.k8s.io/v1beta3
  fix: run `kubeadm config migrate` with a kubeadm from 1.22 to 1.26
- {name: removed-config-version, since: "1.28", api: kubescheduler.config.k8s.io/v1beta2,
   replacement: kubescheduler.config.k8s.io/v1}
- {name: removed-config-version, since: "1.29", api: kubescheduler.config.k8s.io/v1beta3,
   replacement: kubescheduler.config.k8s.io/v1}

# The pairs that containerd lists. Others often work, so these only warn.
- &containerd
  {name: runtime-version, severity: warning, since: "1.32", runtime: containerd, versions: [1.6.36, 1.7.24, 2.0.1, 2.1.0]}
- {<<: *containerd, since: "1.33", versions: [1.6.36, 1.7.24, 2.0.4, 2.1.0]}
- {<<: *containerd, since: "1.34", versions: [1.6.39, 1.7.28, 2.0.6, 2.1.3]}
- {<<: *containerd, since: "1.35", versions: [1.7.28, 2.1.5, 2.2.0]}
- {<<: *containerd, since: "1.36", versions: [2.2.0, 2.3.0]}

- {name: runtime-version, severity: warning, runtime: cri-o, follows_kubernetes: true}

- name: runtime-version
  severity: warning
  crossing: "1.24"
  kinds: [Node]
  field: status.nodeInfo.containerRuntimeVersion
  matches: ^docker://
  message: the kubelet cannot use Docker by itself from 1.24
  fix: move the node to containerd or CRI-O, unless it runs cri-dockerd

- name: kube-proxy-ipvs
  severity: warning
  since: "1.35"
  kinds: [KubeProxyConfiguration.kubeproxy.config.k8s.io]
  field: mode
  matches: ^ipvs$
  message: kube-proxy's ipvs mode is deprecated from 1.35
  fix: move to the nftables mode
