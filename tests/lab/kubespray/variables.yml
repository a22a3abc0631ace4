# What the lab serves. The checksums are added when it starts.
kube_version: 1.34.0
containerd_version: 2.1.9
etcd_version: 3.5.30
coredns_version: 1.12.1
dl_k8s_io_url: http://upstream.lab
cni_download_url: http://upstream.lab/kubespray/cni.tar.gz
containerd_download_url: http://upstream.lab/kubespray/containerd.tar.gz
crictl_download_url: http://upstream.lab/kubespray/crictl.tar.gz
etcd_download_url: http://upstream.lab/kubespray/etcd.tar.gz
nerdctl_download_url: http://upstream.lab/kubespray/nerdctl.tar.gz
runc_download_url: http://upstream.lab/kubespray/runc
kube_image_repo: upstream.lab:5000
containerd_registries_mirrors:
  - prefix: upstream.lab:5000
    mirrors: [{ host: "http://upstream.lab:5000", capabilities: [pull, resolve] }]

# The kubelet pulls the images, and the lab has only Kubernetes' own.
download_container: false
kube_network_plugin: cni
kube_pods_subnet: 10.244.0.0/16
loadbalancer_apiserver_localhost: false
enable_dns_autoscaler: false
enable_nodelocaldns: false
dns_min_replicas: 1

# The kernel is the machine's, and a node may not change it or raise its limits.
kube_proxy_mode: iptables
kube_proxy_conntrack_max_per_core: 0
kubelet_fail_swap_on: false
kubelet_swap_behavior: NoSwap
kubelet_config_extra_args: { oomScoreAdj: 0, maxOpenFiles: 20000 }
sysctl_minimum_values: {}
containerd_disable_apparmor: true
containerd_base_runtime_spec_rlimit_nofile: 20000
containerd_extra_runtime_args: { restrict_oom_score_adj: true }

# Kubespray installs ping only if a fact is set that it sets later.
ping_access_ip: false
