# What Kubernetes' own programs stop accepting. The lists of flags and gates are not exhaustive.

- {name: removed-flag, since: "1.24", component: kubelet, flags: [network-plugin]}
- {name: removed-flag, since: "1.27", component: kubelet, flags: [container-runtime], kubeadm_removes: true}
- {name: removed-flag, since: "1.27", component: kubelet, flags: [master-service-namespace]}
- {name: removed-flag, since: "1.31", component: kubelet,
   flags: [keep-terminated-pod-volumes, iptables-masquerade-bit, iptables-drop-bit]}
- {name: removed-flag, since: "1.34", component: kubelet, flags: [cloud-config]}
- {name: removed-flag, since: "1.35", component: kubelet, flags: [pod-infra-container-image], kubeadm_removes: true}

- {name: removed-flag, since: "1.25", component: kube-apiserver, flags: [enable-admission-plugins],
   values: [PodSecurityPolicy]}
- {name: removed-flag, since: "1.30", component: kube-apiserver, flags: [enable-admission-plugins],
   values: [SecurityContextDeny]}
- {name: removed-flag, since: "1.33", component: kube-apiserver, flags: [cloud-config]}

- {name: removed-flag, since: "1.27", component: kube-controller-manager,
   flags: [pod-eviction-timeout, enable-taint-manager]}
- {name: removed-flag, since: "1.31", component: kube-controller-manager,
   flags: [volume-host-cidr-denylist, volume-host-allow-local-loopback,
           horizontal-pod-autoscaler-upscale-delay, horizontal-pod-autoscaler-downscale-delay]}

- name: removed-feature-gate
  since: "1.32"
  feature_gates:
    [AllowServiceLBStatusOnNonLB, CloudDualStackNodeIPs, DRAControlPlaneController, HPAContainerMetrics, KMSv2,
     KMSv2KDF, LegacyServiceAccountTokenCleanUp, MinDomainsInPodTopologySpread, NewVolumeManagerReconstruction,
     NodeOutOfServiceVolumeDetach, ServerSideApply, ServerSideFieldValidation, StableLoadBalancerNodeSet,
     ValidatingAdmissionPolicy, ZeroLimitedNominalConcurrencyShares]
- name: removed-feature-gate
  since: "1.33"
  feature_gates:
    [AppArmor, AppArmorFields, CPUManager, DisableCloudProviders, DisableKubeletCloudCredentialProviders,
     JobPodFailurePolicy, KubeProxyDrainingTerminatingNodes, PDBUnhealthyPodEvictionPolicy,
     PersistentVolumeLastPhaseTransitionTime, VolumeCapacityPriority]
- name: removed-feature-gate
  since: "1.34"
  feature_gates: [DevicePluginCDIDevices, LegacySidecarContainers, PodDisruptionConditions]
- name: removed-feature-gate
  since: "1.35"
  feature_gates: [SizeMemoryBackedVolumes, StrictCostEnforcementForVAP, StrictCostEnforcementForWebhooks]

# The pairs that containerd lists. Others often work, so these only warn.
- &containerd
  {name: runtime-version, severity: warning, since: "1.32", runtime: containerd, versions: [1.6.36, 1.7.24, 2.0.1, 2.1.0]}
- {<<: *containerd, since: "1.33", versions: [1.6.36, 1.7.24, 2.0.4, 2.1.0]}
- {<<: *containerd, since: "1.34", versions: [1.6.39, 1.7.28, 2.0.6, 2.1.3]}
- {<<: *containerd, since: "1.35", versions: [1.7.28, 2.1.5, 2.2.0]}
- {<<: *containerd, since: "1.36", versions: [2.2.0, 2.3.0]}

- name: runtime-version
  severity: warning
  crossing: "1.24"
  kinds: [Node]
  field: status.nodeInfo.containerRuntimeVersion
  matches: ^docker://
  message: the kubelet cannot use Docker by itself from 1.24
  fix: move the node to containerd or CRI-O, unless it runs cri-dockerd

- name: etcd-version
  severity: warning
  crossing: "1.34"
  kinds: [Pod]
  field: $pod.containers.*.image
  matches: (^|/)etcd:v?3\.5\.(\d|1\d|2[0-5])\b
  message: 1.34 brings etcd 3.6, whose upgrade from before 3.5.26 may revive removed members
  fix: go through a late patch of 1.33 first, which brings a newer etcd 3.5

- name: kube-proxy-ipvs
  severity: warning
  since: "1.35"
  kinds: [KubeProxyConfiguration.kubeproxy.config.k8s.io]
  field: mode
  matches: ^ipvs$
  message: kube-proxy's ipvs mode is deprecated from 1.35
  fix: move to the nftables mode
