# The versions after those of generated.yml, whose programs could not be asked. Kept by hand, from Kubernetes' changelogs,
# the source of k8s.io/api and k8s.io/apiserver, and the list of feature gates that Gardener derives from Kubernetes' own.
# Once `scripts/removals` reaches a version, delete its rules here, but for those with a `fix` or `kubeadm_removes`.
# A new version also raises LAST_KNOWN in mod.rs.

# 1.35
- {name: removed-flag, since: "1.35", component: kubelet, flags: [pod-infra-container-image], kubeadm_removes: true}
- name: removed-feature-gate
  since: "1.35"
  feature_gates: [AllowServiceLBStatusOnNonLB, ComponentSLIs, CronJobsScheduledAnnotation, LoadBalancerIPMode,
    PodIndexLabel, ProbeHostPodSecurityStandards, SizeMemoryBackedVolumes, StatefulSetAutoDeletePVC,
    StrictCostEnforcementForVAP, StrictCostEnforcementForWebhooks, UserNamespacesPodSecurityStandards]
- name: removed-feature-gate
  since: "1.35"
  feature_gates: [AggregatedDiscoveryRemoveBetaType=false, AllowOverwriteTerminationGracePeriodSeconds=true,
    DisableAllocatorDualWrite=false, DynamicResourceAllocation=false, ExecProbeTimeout=false, ImageMaximumGCAge=false,
    InPlacePodVerticalScaling=false, JobManagedBy=false, PodObservedGenerationTracking=false,
    PreferSameTrafficDistribution=false, SupplementalGroupsPolicy=false, SystemdWatchdog=false]
- {name: removed-feature-gate, since: "1.35", component: kubeadm, feature_gates: [WaitForAllControlPlaneComponents]}
- {name: removed-flag, since: "1.35", component: kube-apiserver, flags: [runtime-config],
   values: [storagemigration.k8s.io/v1alpha1]}
- {name: removed-api, since: "1.35", api: storage.k8s.io/v1alpha1, replacement: storage.k8s.io/v1,
   kinds: [VolumeAttributesClass]}
- {name: removed-api, since: "1.35", api: certificates.k8s.io/v1alpha1, replacement: certificates.k8s.io/v1beta1,
   kinds: [PodCertificateRequest]}
- name: removed-api
  since: "1.35"
  api: storagemigration.k8s.io/v1alpha1
  kinds: [StorageVersionMigration]
  replacement: none
  fix: delete it before the upgrade, and make it anew as storagemigration.k8s.io/v1beta1

# 1.36
- name: removed-feature-gate
  since: "1.36"
  feature_gates: [CSIMigrationPortworx, HonorPVReclaimPolicy, InPlacePodVerticalScalingAllocatedStatus,
    InTreePluginPortworxUnregister, MemoryManager, ServiceTrafficDistribution, StructuredAuthorizationConfiguration,
    TopologyAwareHints, WatchFromStorageWithoutResourceVersion]
- name: removed-feature-gate
  since: "1.36"
  feature_gates: [CSIServiceAccountTokenSecrets=false, DRAAdminAccess=false, DeclarativeValidation=false,
    DisableNodeKubeProxyVersion=false, ExternalServiceAccountTokenSigner=false, GitRepoVolumeDriver=true,
    ImageVolume=false, KubeletFineGrainedAuthz=false, KubeletPSI=false, KubeletPodResourcesDynamicResources=false,
    KubeletPodResourcesGet=false, MutableCSINodeAllocatableCount=false, NodeLogQuery=false, ProcMountType=false,
    SELinuxChangePolicy=false, SeparateCacheWatchRPC=true, UserNamespacesSupport=false, VolumeAttributesClass=false]
- {name: removed-feature-gate, since: "1.36", component: kubeadm, feature_gates: [ControlPlaneKubeletLocalMode]}
- {name: removed-flag, since: "1.36", component: kube-apiserver, flags: [runtime-config],
   values: [autoscaling/v2beta1, autoscaling/v2beta2, scheduling.k8s.io/v1alpha1]}
- {name: removed-api, since: "1.36", api: scheduling.k8s.io/v1alpha1, replacement: scheduling.k8s.io/v1alpha2,
   kinds: [Workload]}
- {name: removed-config-version, since: "1.36", api: apiserver.config.k8s.io/v1alpha1,
   replacement: apiserver.config.k8s.io/v1, kinds: [WebhookAdmission]}

# 1.37
- name: removed-flag
  since: "1.37"
  component: kubelet
  flags: [application-metrics-count-limit, boot-id-file, container-hints, containerd, containerd-namespace,
    enable-load-reader, event-storage-age-limit, event-storage-event-limit, global-housekeeping-interval,
    log-cadvisor-usage, machine-id-file, storage-driver-buffer-duration, storage-driver-db, storage-driver-host,
    storage-driver-password, storage-driver-secure, storage-driver-table, storage-driver-user]
- {name: removed-flag, since: "1.37", component: kube-controller-manager, flags: [concurrent-service-syncs]}
- {name: removed-flag, since: "1.37", component: kube-apiserver,
   flags: [enable-admission-plugins, disable-admission-plugins], values: [PodGroupWorkloadExists]}
- {name: removed-flag, since: "1.37", component: kube-apiserver, flags: [runtime-config],
   values: [scheduling.k8s.io/v1alpha2]}
- name: removed-feature-gate
  since: "1.37"
  feature_gates: [APIServerTracing, AnonymousAuthConfigurableEndpoints, AnyVolumeDataSource, AuthorizeWithSelectors,
    BtreeWatchCache, ConsistentListFromCache, GangScheduling, OrderedNamespaceDeletion, PreventStaticPodAPIReferences,
    RelaxedDNSSearchValidation, ResilientWatchCacheInitialization, RetryGenerateName, SidecarContainers,
    StreamingCollectionEncodingToJSON, StreamingCollectionEncodingToProtobuf, StructuredAuthenticationConfiguration,
    WorkloadAwarePreemption]
- name: removed-feature-gate
  since: "1.37"
  feature_gates: [DRAPrioritizedList=false, DeclarativeValidationTakeover=true, HostnameOverride=false,
    WatchCacheInitializationPostStartHook=false]
- {name: removed-feature-gate, since: "1.37", component: kubeadm, feature_gates: [NodeLocalCRISocket, PublicKeysECDSA]}
- {name: removed-api, since: "1.37", api: networking.k8s.io/v1beta1, replacement: networking.k8s.io/v1,
   kinds: [IPAddress, ServiceCIDR]}
- {name: removed-api, since: "1.37", api: storage.k8s.io/v1beta1, replacement: storage.k8s.io/v1,
   kinds: [VolumeAttributesClass]}
- {name: removed-api, since: "1.37", api: certificates.k8s.io/v1alpha1, replacement: certificates.k8s.io/v1beta1,
   kinds: [ClusterTrustBundle]}
- name: removed-api
  since: "1.37"
  api: scheduling.k8s.io/v1alpha2
  kinds: [PodGroup, Workload]
  replacement: none
  fix: delete it before the upgrade, and make it anew as scheduling.k8s.io/v1beta1
- name: removed-config-version
  since: "1.37"
  api: kubeadm.k8s.io/v1beta3
  replacement: kubeadm.k8s.io/v1beta4
  fix: run `kubeadm config migrate` with a kubeadm from 1.31 to 1.36

# Announced for 1.38, of which no more is known.
- {name: removed-api, since: "1.38", api: resource.k8s.io/v1beta1, replacement: resource.k8s.io/v1,
   kinds: [DeviceClass, ResourceClaim, ResourceClaimTemplate, ResourceSlice]}
- name: runtime-version
  since: "1.38"
  runtime: containerd
  versions: [2.0.0]
  message: from 1.38, kubeadm and the kubelet need the runtime's RuntimeConfig call, which containerd 1.x lacks
  fix: move the node to containerd 2, with upgrade_runtime
