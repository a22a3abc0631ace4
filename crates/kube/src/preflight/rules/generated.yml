# Written by `python3 scripts/removals`. Do not edit: upstream.yml holds what is kept by hand.
#
# It asked the programs of 1.17.5, 1.18.8, 1.20.3, 1.21.2, 1.22.4, 1.23.6, 1.24.3, 1.25.3, 1.29.4,
# 1.30.3, 1.31.4, 1.32.3, 1.33.4, 1.34.3, as conda-forge builds them.
#
# A flag, gate, plugin or configuration version is here because one release took it and the next
# refused it. An API is here because it left the discovery of a server with everything switched on.
#
# The table ends at 1.34. These minor versions could not be had: 1.19, 1.26, 1.27, 1.28.
# What went in such a gap has `last_seen`: it warns inside the gap, and blocks from the release that
# refused it. What both came and went inside a gap is not here.

# Flags
- {name: removed-flag, since: "1.18", component: kube-apiserver,
   flags: [enable-inflight-quota-handler]}
- {name: removed-flag, since: "1.20", last_seen: "1.18", component: kube-apiserver,
   flags: [audit-dynamic-configuration, basic-auth-file]}
- {name: removed-flag, since: "1.20", last_seen: "1.18", component: kubelet,
   flags: [bootstrap-checkpoint-path, experimental-dockershim]}
- {name: removed-flag, since: "1.21", component: kube-proxy,
   flags: [cleanup-ipvs]}
- {name: removed-flag, since: "1.21", component: kubelet,
   flags: [enable-cadvisor-json-endpoints]}
- {name: removed-flag, since: "1.22", component: kube-apiserver,
   flags: [kubelet-https, ssh-keyfile, ssh-user]}
- {name: removed-flag, since: "1.22", component: kube-controller-manager,
   flags: [horizontal-pod-autoscaler-use-rest-clients]}
- {name: removed-flag, since: "1.22", component: kube-scheduler,
   flags: [algorithm-provider, hard-pod-affinity-symmetric-weight, scheduler-name]}
- {name: removed-flag, since: "1.22", component: kubelet,
   flags: [chaos-chance, redirect-container-streaming]}
- {name: removed-flag, since: "1.23", component: kube-scheduler,
   flags: [policy-config-file, policy-configmap, policy-configmap-namespace, use-legacy-policy-config]}
- {name: removed-flag, since: "1.23", component: kubelet,
   flags: [experimental-bootstrap-kubeconfig, seccomp-profile-root]}
- {name: removed-flag, since: "1.24", component: kube-apiserver,
   flags: [address, deserialization-cache-size, enable-swagger-ui, experimental-encryption-provider-config,
     experimental-logging-sanitization, insecure-bind-address, insecure-port, port, target-ram-mb]}
- {name: removed-flag, since: "1.24", component: kube-controller-manager,
   flags: [address, deployment-controller-sync-period, experimental-logging-sanitization, port]}
- {name: removed-flag, since: "1.24", component: kube-scheduler,
   flags: [address, experimental-logging-sanitization, port]}
- {name: removed-flag, since: "1.24", component: kubelet,
   flags: [cni-bin-dir, cni-cache-dir, cni-conf-dir, docker, docker-endpoint, docker-env-metadata-whitelist,
     docker-only, docker-root, docker-tls, docker-tls-ca, docker-tls-cert, docker-tls-key, dynamic-config-dir,
     experimental-check-node-capabilities-before-mount, experimental-dockershim-root-directory,
     experimental-logging-sanitization, image-pull-progress-deadline, network-plugin, network-plugin-mtu,
     non-masquerade-cidr, really-crash-for-testing]}
- {name: removed-flag, since: "1.25", component: kube-apiserver,
   flags: [service-account-api-audiences]}
- {name: removed-flag, since: "1.25", component: kube-controller-manager,
   flags: [deleting-pods-burst, deleting-pods-qps, experimental-cluster-signing-duration, register-retry-count]}
- {name: removed-flag, since: "1.25", component: kubelet,
   flags: [experimental-kernel-memcg-notification]}
- {name: removed-flag, since: "1.29", last_seen: "1.25", component: kube-apiserver,
   flags: [add-dir-header, alsologtostderr, identity-lease-duration-seconds, identity-lease-renew-interval-seconds,
     log-backtrace-at, log-dir, log-file, log-file-max-size, logtostderr, master-service-namespace, one-output,
     skip-headers, skip-log-headers, stderrthreshold]}
- {name: removed-flag, since: "1.29", last_seen: "1.25", component: kube-controller-manager,
   flags: [add-dir-header, alsologtostderr, enable-taint-manager, log-backtrace-at, log-dir, log-file,
     log-file-max-size, logtostderr, one-output, pod-eviction-timeout, skip-headers, skip-log-headers, stderrthreshold]}
- {name: removed-flag, since: "1.29", last_seen: "1.25", component: kube-proxy,
   flags: [add-dir-header, alsologtostderr, log-backtrace-at, log-dir, log-file, log-file-max-size, logtostderr,
     one-output, skip-headers, skip-log-headers, stderrthreshold, udp-timeout]}
- {name: removed-flag, since: "1.29", last_seen: "1.25", component: kube-scheduler,
   flags: [add-dir-header, alsologtostderr, lock-object-name, lock-object-namespace, log-backtrace-at, log-dir,
     log-file, log-file-max-size, logtostderr, one-output, skip-headers, skip-log-headers, stderrthreshold]}
- {name: removed-flag, since: "1.29", last_seen: "1.25", component: kubelet,
   flags: [add-dir-header, alsologtostderr, container-runtime, log-backtrace-at, log-dir, log-file, log-file-max-size,
     logtostderr, master-service-namespace, one-output, skip-headers, skip-log-headers, stderrthreshold]}
- {name: removed-flag, since: "1.30", component: kubelet,
   flags: [azure-container-registry-config]}
- {name: removed-flag, since: "1.31", component: kube-apiserver,
   flags: [cloud-provider-gce-l7lb-src-cidrs, cloud-provider-gce-lb-src-cidrs]}
- {name: removed-flag, since: "1.31", component: kube-controller-manager,
   flags: [cloud-provider-gce-lb-src-cidrs, horizontal-pod-autoscaler-downscale-delay,
     horizontal-pod-autoscaler-upscale-delay, volume-host-allow-local-loopback, volume-host-cidr-denylist]}
- {name: removed-flag, since: "1.31", component: kube-proxy,
   flags: [proxy-port-range]}
- {name: removed-flag, since: "1.31", component: kubelet,
   flags: [iptables-drop-bit, iptables-masquerade-bit, keep-terminated-pod-volumes]}
- {name: removed-flag, since: "1.33", component: kube-apiserver,
   flags: [cloud-config, cloud-provider]}
- {name: removed-flag, since: "1.34", component: kubelet,
   flags: [cloud-config, register-schedulable]}

# Admission plugins, and versions in --runtime-config
- {name: removed-flag, since: "1.20", last_seen: "1.18", component: kube-apiserver, flags: [disable-admission-plugins],
   values: [PodPreset]}
- {name: removed-flag, since: "1.20", last_seen: "1.18", component: kube-apiserver, flags: [enable-admission-plugins],
   values: [PodPreset]}
- {name: removed-flag, since: "1.20", last_seen: "1.18", component: kube-apiserver, flags: [runtime-config],
   values: [auditregistration.k8s.io/v1alpha1, settings.k8s.io/v1alpha1]}
- {name: removed-flag, since: "1.21", component: kube-apiserver, flags: [disable-admission-plugins],
   values: [DenyEscalatingExec, DenyExecOnPrivileged]}
- {name: removed-flag, since: "1.21", component: kube-apiserver, flags: [enable-admission-plugins],
   values: [DenyEscalatingExec, DenyExecOnPrivileged]}
- {name: removed-flag, since: "1.21", component: kube-apiserver, flags: [runtime-config],
   values: [batch/v2alpha1]}
- {name: removed-flag, since: "1.25", component: kube-apiserver, flags: [disable-admission-plugins],
   values: [PodSecurityPolicy]}
- {name: removed-flag, since: "1.25", component: kube-apiserver, flags: [enable-admission-plugins],
   values: [PodSecurityPolicy]}
- {name: removed-flag, since: "1.29", last_seen: "1.25", component: kube-apiserver, flags: [runtime-config],
   values: [flowcontrol.apiserver.k8s.io/v1alpha1]}
- {name: removed-flag, since: "1.30", component: kube-apiserver, flags: [disable-admission-plugins],
   values: [SecurityContextDeny]}
- {name: removed-flag, since: "1.30", component: kube-apiserver, flags: [enable-admission-plugins],
   values: [SecurityContextDeny]}
- {name: removed-flag, since: "1.31", component: kube-apiserver, flags: [disable-admission-plugins],
   values: [PersistentVolumeLabel]}
- {name: removed-flag, since: "1.31", component: kube-apiserver, flags: [enable-admission-plugins],
   values: [PersistentVolumeLabel]}
- {name: removed-flag, since: "1.31", component: kube-apiserver, flags: [runtime-config],
   values: [resource.k8s.io/v1alpha2]}
- {name: removed-flag, since: "1.32", component: kube-apiserver, flags: [runtime-config],
   values: [coordination.k8s.io/v1alpha1]}
- {name: removed-flag, since: "1.34", component: kube-apiserver, flags: [runtime-config],
   values: [networking.k8s.io/v1alpha1]}

# Feature gates
- {name: removed-feature-gate, since: "1.18",
   feature_gates: [CustomResourceDefaulting, CustomResourcePublishOpenAPI, CustomResourceSubresources,
     CustomResourceValidation, CustomResourceWebhookConversion, PodPriority, ResourceQuotaScopeSelectors,
     ScheduleDaemonSetPods, TaintNodesByCondition]}
- {name: removed-feature-gate, since: "1.20", last_seen: "1.18",
   feature_gates: [DefaultIngressClass, DynamicAuditing, PodShareProcessNamespace, ResourceLimitsPriorityFunction,
     SupportIPVSProxyMode, TaintBasedEvictions, VolumeSubpathEnvExpansion]}
- {name: removed-feature-gate, since: "1.21",
   feature_gates: [AttachVolumeLimit, BlockVolume, CSIBlockVolume, CSIDriverRegistry, CSIMigrationAWSComplete,
     CSIMigrationAzureDiskComplete, CSIMigrationAzureFileComplete, CSIMigrationGCEComplete,
     CSIMigrationOpenStackComplete, EvenPodsSpread, HyperVContainer, RotateKubeletClientCertificate, TokenRequest,
     TokenRequestProjection, VolumePVCDataSource, WindowsGMSA, WindowsRunAsUserName]}
- {name: removed-feature-gate, since: "1.22",
   feature_gates: [BalanceAttachedNodeVolumes, CRIContainerLogRotation, CSIMigrationvSphereComplete,
     LegacyNodeRoleBehavior, NodeDisruptionExclusion, RootCAConfigMap, RunAsGroup, SCTPSupport, ServiceAppProtocol,
     ServiceNodeExclusion, ServiceTopology, VolumeSnapshotDataSource]}
- {name: removed-feature-gate, since: "1.23",
   feature_gates: [AllowInsecureBackendProxy, BoundServiceAccountTokenVolume, CronJobControllerV2, NodeLease,
     ServiceAccountIssuerDiscovery, StartupProbe, SupportNodePidsLimit, SupportPodPidsLimit, Sysctls]}
- {name: removed-feature-gate, since: "1.24",
   feature_gates: [HugePageStorageMediumSize, ImmutableEphemeralVolumes, NamespaceDefaultLabelName, RuntimeClass,
     SetHostnameAsFQDN, StreamingProxyRedirects, ValidateProxyRedirects, WarningHeaders, csiMigrationRBD]}
- {name: removed-feature-gate, since: "1.24", component: kubeadm,
   feature_gates: [IPv6DualStack]}
- {name: removed-feature-gate, since: "1.25",
   feature_gates: [CSIServiceAccountToken, CSIVolumeFSGroupPolicy, ConfigurableFSGroupPolicy, EndpointSlice,
     EndpointSliceNodeName, EndpointSliceProxying, GenericEphemeralVolume, IngressClassNamespacedParams,
     PodDisruptionBudget, SelectorIndex, StorageObjectInUseProtection, TTLAfterFinished, VolumeSubpath,
     WindowsEndpointSliceProxying]}
- {name: removed-feature-gate, since: "1.25", component: kube-apiserver,
   feature_gates: [IPv6DualStack]}
- {name: removed-feature-gate, since: "1.25", component: kube-proxy,
   feature_gates: [IPv6DualStack]}
- {name: removed-feature-gate, since: "1.25", component: kube-scheduler,
   feature_gates: [IPv6DualStack]}
- {name: removed-feature-gate, since: "1.25", component: kubelet,
   feature_gates: [IPv6DualStack]}
- {name: removed-feature-gate, since: "1.29", last_seen: "1.25",
   feature_gates: [AdvancedAuditing, CSIInlineVolume, CSIMigration, CSIMigrationAWS, CSIMigrationAzureDisk,
     CSIMigrationGCE, CSIMigrationOpenStack, CSIMigrationvSphere, CSIStorageCapacity, CSRDuration,
     ControllerManagerLeaderMigration, CronJobTimeZone, DaemonSetUpdateSurge, DefaultPodTopologySpread,
     DelegateFSGroupToCSIDriver, DevicePlugins, DisableAcceleratorUsageMetrics, DownwardAPIHugePages, DryRun,
     DynamicKubeletConfig, EndpointSliceTerminatingCondition, EphemeralContainers, ExpandCSIVolumes,
     ExpandInUsePersistentVolumes, ExpandPersistentVolumes, GRPCContainerProbe, IdentifyPodOS, IndexedJob,
     JobMutableNodeSchedulingDirectives, JobTrackingWithFinalizers, KubeletCredentialProviders,
     LegacyServiceAccountTokenNoAutoGeneration, LocalStorageCapacityIsolation, MixedProtocolLBService,
     MultiCIDRRangeAllocator, NetworkPolicyEndPort, NetworkPolicyStatus, NonPreemptingPriority, OpenAPIV3,
     PodAffinityNamespaceSelector, PodHasNetworkCondition, PodOverhead, PodSecurity, PreferNominatedNode,
     ProbeTerminationGracePeriod, RetroactiveDefaultStorageClass, SeccompDefault, ServiceIPStaticSubrange,
     ServiceInternalTrafficPolicy, ServiceLBNodePortControl, ServiceLoadBalancerClass, StatefulSetMinReadySeconds,
     SuspendJob, TopologyManager, UserNamespacesStatelessPodsSupport, WindowsHostProcessContainers]}
- {name: removed-feature-gate, since: "1.29", last_seen: "1.25", component: kube-controller-manager,
   feature_gates: [IPv6DualStack]}
- {name: removed-feature-gate, since: "1.29", last_seen: "1.25", component: kubeadm,
   feature_gates: [UnversionedKubeletConfigMap]}
- {name: removed-feature-gate, since: "1.30",
   feature_gates: [APISelfSubjectReview, CSIMigrationAzureFile, ExpandedDNSConfig,
     ExperimentalHostUserNamespaceDefaulting, IPTablesOwnershipCleanup, KubeletPodResources,
     KubeletPodResourcesGetAllocatable, LegacyServiceAccountTokenTracking, MinimizeIPTablesRestore,
     ProxyTerminatingEndpoints, RemoveSelfLink, SecurityContextDeny]}
- {name: removed-feature-gate, since: "1.31",
   feature_gates: [APIPriorityAndFairness, CSIMigrationRBD, CSINodeExpandSecret, ConsistentHTTPGetHandlers,
     CustomResourceValidationExpressions, DefaultHostNetworkHostPortsInPodTemplates, InTreePluginAWSUnregister,
     InTreePluginAzureDiskUnregister, InTreePluginAzureFileUnregister, InTreePluginGCEUnregister,
     InTreePluginOpenStackUnregister, InTreePluginRBDUnregister, InTreePluginvSphereUnregister, JobReadyPods,
     ReadWriteOncePod, ServiceNodePortStaticSubrange, SkipReadOnlyValidationGCE]}
- {name: removed-feature-gate, since: "1.31", component: kubeadm,
   feature_gates: [UpgradeAddonsBeforeControlPlane]}
- {name: removed-feature-gate, since: "1.32",
   feature_gates: [CloudDualStackNodeIPs, DRAControlPlaneController, HPAContainerMetrics, KMSv2, KMSv2KDF,
     LegacyServiceAccountTokenCleanUp, MinDomainsInPodTopologySpread, NewVolumeManagerReconstruction,
     NodeOutOfServiceVolumeDetach, PodHostIPs, ServerSideApply, ServerSideFieldValidation, StableLoadBalancerNodeSet,
     ValidatingAdmissionPolicy, ZeroLimitedNominalConcurrencyShares]}
- {name: removed-feature-gate, since: "1.33",
   feature_gates: [APIListChunking, AdmissionWebhookMatchConditions, AggregatedDiscoveryEndpoint, AppArmor,
     AppArmorFields, CPUManager, DisableCloudProviders, DisableKubeletCloudCredentialProviders,
     EfficientWatchResumption, JobPodFailurePolicy, KubeProxyDrainingTerminatingNodes, PDBUnhealthyPodEvictionPolicy,
     PersistentVolumeLastPhaseTransitionTime, RemainingItemCount, VolumeCapacityPriority, WatchBookmark]}
- {name: removed-feature-gate, since: "1.33", component: kubeadm,
   feature_gates: [EtcdLearnerMode]}
- {name: removed-feature-gate, since: "1.34",
   feature_gates: [DevicePluginCDIDevices, ElasticIndexedJob, LegacySidecarContainers, PodDisruptionConditions,
     StatefulSetStartOrdinal]}

# Settings of feature gates that are locked to the other value
- {name: removed-feature-gate, since: "1.18",
   feature_gates: [BlockVolume=false, CSIBlockVolume=false, CSIDriverRegistry=false, TaintBasedEvictions=false,
     VolumePVCDataSource=false, WindowsGMSA=false, WindowsRunAsUserName=false]}
- {name: removed-feature-gate, since: "1.20", last_seen: "1.18",
   feature_gates: [EvenPodsSpread=false, RotateKubeletClientCertificate=false, RuntimeClass=false, SCTPSupport=false,
     SelectorIndex=false, ServiceAppProtocol=false, StartupProbe=false, SupportNodePidsLimit=false,
     SupportPodPidsLimit=false, TokenRequest=false, TokenRequestProjection=false, VolumeSnapshotDataSource=false]}
- {name: removed-feature-gate, since: "1.21",
   feature_gates: [AllowInsecureBackendProxy=false, CRIContainerLogRotation=false, EndpointSlice=false,
     EndpointSliceNodeName=false, ImmutableEphemeralVolumes=false, LegacyNodeRoleBehavior=true,
     NodeDisruptionExclusion=false, PodDisruptionBudget=false, RootCAConfigMap=false, RunAsGroup=false,
     ServiceAccountIssuerDiscovery=false, ServiceNodeExclusion=false, Sysctls=false]}
- {name: removed-feature-gate, since: "1.22",
   feature_gates: [BoundServiceAccountTokenVolume=false, CSIServiceAccountToken=false, CronJobControllerV2=false,
     EndpointSliceProxying=false, HugePageStorageMediumSize=false, NamespaceDefaultLabelName=false,
     SetHostnameAsFQDN=false, WarningHeaders=false, WindowsEndpointSliceProxying=false]}
- {name: removed-feature-gate, since: "1.23",
   feature_gates: [CSIVolumeFSGroupPolicy=false, ConfigurableFSGroupPolicy=false, GenericEphemeralVolume=false,
     IPv6DualStack=false, IngressClassNamespacedParams=false, StorageObjectInUseProtection=false,
     TTLAfterFinished=false, VolumeSubpath=false]}
- {name: removed-feature-gate, since: "1.24",
   feature_gates: [CSIMigrationOpenStack=false, CSIStorageCapacity=false, CSRDuration=false,
     ControllerManagerLeaderMigration=false, DefaultPodTopologySpread=false, EfficientWatchResumption=false,
     IndexedJob=false, NonPreemptingPriority=false, PodAffinityNamespaceSelector=false, PodOverhead=false,
     PreferNominatedNode=false, RemoveSelfLink=false, ServiceLBNodePortControl=false, ServiceLoadBalancerClass=false,
     SuspendJob=false]}
- {name: removed-feature-gate, since: "1.25",
   feature_gates: [CSIInlineVolume=false, CSIMigration=false, CSIMigrationAWS=false, CSIMigrationAzureDisk=false,
     CSIMigrationGCE=false, DaemonSetUpdateSurge=false, DisableAcceleratorUsageMetrics=false, EphemeralContainers=false,
     IdentifyPodOS=false, LocalStorageCapacityIsolation=false, NetworkPolicyEndPort=false, PodSecurity=false,
     StatefulSetMinReadySeconds=false]}
- {name: removed-feature-gate, since: "1.29", last_seen: "1.25",
   feature_gates: [APIListChunking=false, APIPriorityAndFairness=false, CPUManager=false, CSIMigrationAzureFile=false,
     CSINodeExpandSecret=false, CustomResourceValidationExpressions=false, ExpandedDNSConfig=false,
     ExperimentalHostUserNamespaceDefaulting=true, IPTablesOwnershipCleanup=false, JobReadyPods=false, KMSv2=false,
     KubeletPodResources=false, KubeletPodResourcesGetAllocatable=false, NodeOutOfServiceVolumeDetach=false,
     ProxyTerminatingEndpoints=false, ReadWriteOncePod=false, RemainingItemCount=false, ServerSideApply=false,
     ServerSideFieldValidation=false]}
- {name: removed-feature-gate, since: "1.30",
   feature_gates: [AdmissionWebhookMatchConditions=false, AggregatedDiscoveryEndpoint=false,
     CloudDualStackNodeIPs=false, ConsistentHTTPGetHandlers=false, HPAContainerMetrics=false,
     LegacyServiceAccountTokenCleanUp=false, MinDomainsInPodTopologySpread=false, NewVolumeManagerReconstruction=false,
     PodHostIPs=false, PodSchedulingReadiness=false, StableLoadBalancerNodeSet=false, ValidatingAdmissionPolicy=false,
     ZeroLimitedNominalConcurrencyShares=false]}
- {name: removed-feature-gate, since: "1.31",
   feature_gates: [AppArmor=false, AppArmorFields=false, DevicePluginCDIDevices=false, DisableCloudProviders=false,
     DisableKubeletCloudCredentialProviders=false, ElasticIndexedJob=false, JobPodFailurePolicy=false,
     KubeProxyDrainingTerminatingNodes=false, LogarithmicScaleDown=false, PDBUnhealthyPodEvictionPolicy=false,
     PersistentVolumeLastPhaseTransitionTime=false, PodDisruptionConditions=false, StatefulSetStartOrdinal=false]}
- {name: removed-feature-gate, since: "1.32",
   feature_gates: [AllowServiceLBStatusOnNonLB=true, ComponentSLIs=false, CronJobsScheduledAnnotation=false,
     CustomResourceFieldSelectors=false, LoadBalancerIPMode=false, MemoryManager=false, PodIndexLabel=false,
     RetryGenerateName=false, ServiceAccountTokenJTI=false, ServiceAccountTokenNodeBindingValidation=false,
     ServiceAccountTokenPodNodeInfo=false, SizeMemoryBackedVolumes=false, StatefulSetAutoDeletePVC=false,
     StrictCostEnforcementForVAP=false, StrictCostEnforcementForWebhooks=false,
     StructuredAuthorizationConfiguration=false]}
- {name: removed-feature-gate, since: "1.33",
   feature_gates: [AnyVolumeDataSource=false, BtreeWatchCache=false, CPUManagerPolicyOptions=false,
     CRDValidationRatcheting=false, CSIMigrationPortworx=false, HonorPVReclaimPolicy=false,
     JobBackoffLimitPerIndex=false, JobSuccessPolicy=false, MatchLabelKeysInPodAffinity=false, NFTablesProxyMode=false,
     NodeInclusionPolicyInPodTopologySpread=false, RecursiveReadOnlyMounts=false, ServiceAccountTokenNodeBinding=false,
     ServiceTrafficDistribution=false, SidecarContainers=false, TopologyAwareHints=false,
     WatchFromStorageWithoutResourceVersion=true]}
- {name: removed-feature-gate, since: "1.34",
   feature_gates: [APIServerTracing=false, AnonymousAuthConfigurableEndpoints=false, AuthorizeNodeWithSelectors=false,
     AuthorizeWithSelectors=false, ConsistentListFromCache=false, JobPodReplacementPolicy=false,
     KubeletCgroupDriverFromCRI=false, KubeletTracing=false, MultiCIDRServiceAllocator=false, NodeSwap=false,
     OrderedNamespaceDeletion=false, PodLifecycleSleepAction=false, PodLifecycleSleepActionAllowZero=false,
     RecoverVolumeExpansionFailure=false, RelaxedDNSSearchValidation=false, RelaxedEnvironmentVariableValidation=false,
     ResilientWatchCacheInitialization=false, SchedulerQueueingHints=false, SeparateTaintEvictionController=false,
     StreamingCollectionEncodingToJSON=false, StreamingCollectionEncodingToProtobuf=false,
     StructuredAuthenticationConfiguration=false, WinDSR=false, WinOverlay=false]}

# APIs
- {name: removed-api, since: "1.18", api: apps/v1beta1, replacement: apps/v1,
   kinds: [ControllerRevision, Deployment, StatefulSet]}
- {name: removed-api, since: "1.18", api: apps/v1beta2, replacement: apps/v1,
   kinds: [ControllerRevision, DaemonSet, Deployment, ReplicaSet, StatefulSet]}
- {name: removed-api, since: "1.20", last_seen: "1.18", api: auditregistration.k8s.io/v1alpha1, replacement: none,
   kinds: [AuditSink]}
- {name: removed-api, since: "1.20", last_seen: "1.18", api: settings.k8s.io/v1alpha1, replacement: none,
   kinds: [PodPreset]}
- {name: removed-api, since: "1.21", api: batch/v2alpha1, replacement: batch/v1,
   kinds: [CronJob]}
- {name: removed-api, since: "1.21", api: flowcontrol.apiserver.k8s.io/v1alpha1, replacement: flowcontrol.apiserver.k8s.io/v1beta1,
   kinds: [FlowSchema, PriorityLevelConfiguration]}
- {name: removed-api, since: "1.22", api: admissionregistration.k8s.io/v1beta1, replacement: admissionregistration.k8s.io/v1,
   kinds: [MutatingWebhookConfiguration, ValidatingWebhookConfiguration]}
- {name: removed-api, since: "1.22", api: apiextensions.k8s.io/v1beta1, replacement: apiextensions.k8s.io/v1,
   kinds: [CustomResourceDefinition]}
- {name: removed-api, since: "1.22", api: apiregistration.k8s.io/v1beta1, replacement: apiregistration.k8s.io/v1,
   kinds: [APIService]}
- {name: removed-api, since: "1.22", api: authentication.k8s.io/v1beta1, replacement: authentication.k8s.io/v1,
   kinds: [TokenReview]}
- {name: removed-api, since: "1.22", api: authorization.k8s.io/v1beta1, replacement: authorization.k8s.io/v1,
   kinds: [LocalSubjectAccessReview, SelfSubjectAccessReview, SelfSubjectRulesReview, SubjectAccessReview]}
- {name: removed-api, since: "1.22", api: certificates.k8s.io/v1beta1, replacement: certificates.k8s.io/v1,
   kinds: [CertificateSigningRequest]}
- {name: removed-api, since: "1.22", api: coordination.k8s.io/v1beta1, replacement: coordination.k8s.io/v1,
   kinds: [Lease]}
- {name: removed-api, since: "1.22", api: extensions/v1beta1, replacement: networking.k8s.io/v1,
   kinds: [Ingress]}
- {name: removed-api, since: "1.22", api: networking.k8s.io/v1beta1, replacement: networking.k8s.io/v1,
   kinds: [Ingress, IngressClass]}
- {name: removed-api, since: "1.22", api: rbac.authorization.k8s.io/v1beta1, replacement: rbac.authorization.k8s.io/v1,
   kinds: [ClusterRole, ClusterRoleBinding, Role, RoleBinding]}
- {name: removed-api, since: "1.22", api: scheduling.k8s.io/v1beta1, replacement: scheduling.k8s.io/v1,
   kinds: [PriorityClass]}
- {name: removed-api, since: "1.22", api: storage.k8s.io/v1beta1, replacement: storage.k8s.io/v1,
   kinds: [CSIDriver, CSINode, StorageClass, VolumeAttachment]}
- {name: removed-api, since: "1.23", api: rbac.authorization.k8s.io/v1alpha1, replacement: rbac.authorization.k8s.io/v1,
   kinds: [ClusterRole, ClusterRoleBinding, Role, RoleBinding]}
- {name: removed-api, since: "1.23", api: scheduling.k8s.io/v1alpha1, replacement: scheduling.k8s.io/v1,
   kinds: [PriorityClass]}
- {name: removed-api, since: "1.23", api: storage.k8s.io/v1alpha1, replacement: storage.k8s.io/v1,
   kinds: [VolumeAttachment]}
- {name: removed-api, since: "1.24", api: node.k8s.io/v1alpha1, replacement: node.k8s.io/v1,
   kinds: [RuntimeClass]}
- {name: removed-api, since: "1.24", api: storage.k8s.io/v1alpha1, replacement: storage.k8s.io/v1,
   kinds: [CSIStorageCapacity]}
- {name: removed-api, since: "1.25", api: autoscaling/v2beta1, replacement: autoscaling/v2,
   kinds: [HorizontalPodAutoscaler]}
- {name: removed-api, since: "1.25", api: batch/v1beta1, replacement: batch/v1,
   kinds: [CronJob]}
- {name: removed-api, since: "1.25", api: discovery.k8s.io/v1beta1, replacement: discovery.k8s.io/v1,
   kinds: [EndpointSlice]}
- {name: removed-api, since: "1.25", api: events.k8s.io/v1beta1, replacement: events.k8s.io/v1,
   kinds: [Event]}
- {name: removed-api, since: "1.25", api: node.k8s.io/v1beta1, replacement: node.k8s.io/v1,
   kinds: [RuntimeClass]}
- {name: removed-api, since: "1.25", api: policy/v1beta1, replacement: none,
   kinds: [PodSecurityPolicy]}
- {name: removed-api, since: "1.25", api: policy/v1beta1, replacement: policy/v1,
   kinds: [PodDisruptionBudget]}
- {name: removed-api, since: "1.29", last_seen: "1.25", api: autoscaling/v2beta2, replacement: autoscaling/v2,
   kinds: [HorizontalPodAutoscaler]}
- {name: removed-api, since: "1.29", last_seen: "1.25", api: flowcontrol.apiserver.k8s.io/v1beta1, replacement: flowcontrol.apiserver.k8s.io/v1,
   kinds: [FlowSchema, PriorityLevelConfiguration]}
- {name: removed-api, since: "1.29", last_seen: "1.25", api: flowcontrol.apiserver.k8s.io/v1beta2, replacement: flowcontrol.apiserver.k8s.io/v1,
   kinds: [FlowSchema, PriorityLevelConfiguration]}
- {name: removed-api, since: "1.29", last_seen: "1.25", api: networking.k8s.io/v1alpha1, replacement: none,
   kinds: [ClusterCIDR]}
- {name: removed-api, since: "1.29", last_seen: "1.25", api: storage.k8s.io/v1beta1, replacement: storage.k8s.io/v1,
   kinds: [CSIStorageCapacity]}
- {name: removed-api, since: "1.31", api: networking.k8s.io/v1alpha1, replacement: networking.k8s.io/v1beta1,
   kinds: [IPAddress, ServiceCIDR]}
- {name: removed-api, since: "1.31", api: resource.k8s.io/v1alpha2, replacement: none,
   kinds: [ResourceClaimParameters, ResourceClass, ResourceClassParameters]}
- {name: removed-api, since: "1.31", api: resource.k8s.io/v1alpha2, replacement: resource.k8s.io/v1alpha3,
   kinds: [PodSchedulingContext, ResourceClaim, ResourceClaimTemplate, ResourceSlice]}
- {name: removed-api, since: "1.32", api: admissionregistration.k8s.io/v1alpha1, replacement: admissionregistration.k8s.io/v1,
   kinds: [ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding]}
- {name: removed-api, since: "1.32", api: authentication.k8s.io/v1alpha1, replacement: authentication.k8s.io/v1,
   kinds: [SelfSubjectReview]}
- {name: removed-api, since: "1.32", api: coordination.k8s.io/v1alpha1, replacement: coordination.k8s.io/v1alpha2,
   kinds: [LeaseCandidate]}
- {name: removed-api, since: "1.32", api: flowcontrol.apiserver.k8s.io/v1beta3, replacement: flowcontrol.apiserver.k8s.io/v1,
   kinds: [FlowSchema, PriorityLevelConfiguration]}
- {name: removed-api, since: "1.32", api: resource.k8s.io/v1alpha3, replacement: none,
   kinds: [PodSchedulingContext]}
- {name: removed-api, since: "1.33", api: authentication.k8s.io/v1beta1, replacement: authentication.k8s.io/v1,
   kinds: [SelfSubjectReview]}
- {name: removed-api, since: "1.34", api: admissionregistration.k8s.io/v1beta1, replacement: admissionregistration.k8s.io/v1,
   kinds: [ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding]}
- {name: removed-api, since: "1.34", api: resource.k8s.io/v1alpha3, replacement: resource.k8s.io/v1,
   kinds: [DeviceClass, ResourceClaim, ResourceClaimTemplate, ResourceSlice]}

# Configuration files
- {name: removed-config-version, since: "1.20", last_seen: "1.18", api: kubescheduler.config.k8s.io/v1alpha1, replacement: kubescheduler.config.k8s.io/v1beta1,
   kinds: [KubeSchedulerConfiguration]}
- {name: removed-config-version, since: "1.20", last_seen: "1.18", api: kubescheduler.config.k8s.io/v1alpha2, replacement: kubescheduler.config.k8s.io/v1beta1,
   kinds: [KubeSchedulerConfiguration]}
- {name: removed-config-version, since: "1.22", api: kubeadm.k8s.io/v1beta1, replacement: kubeadm.k8s.io/v1beta3,
   kinds: [ClusterConfiguration, InitConfiguration, JoinConfiguration]}
- {name: removed-config-version, since: "1.23", api: kubescheduler.config.k8s.io/v1beta1, replacement: kubescheduler.config.k8s.io/v1beta3,
   kinds: [KubeSchedulerConfiguration]}
- {name: removed-config-version, since: "1.24", api: audit.k8s.io/v1alpha1, replacement: audit.k8s.io/v1,
   kinds: [Policy]}
- {name: removed-config-version, since: "1.24", api: audit.k8s.io/v1beta1, replacement: audit.k8s.io/v1,
   kinds: [Policy]}
- {name: removed-config-version, since: "1.29", last_seen: "1.25", api: kubeadm.k8s.io/v1beta2, replacement: kubeadm.k8s.io/v1beta3,
   kinds: [ClusterConfiguration, InitConfiguration, JoinConfiguration]}
- {name: removed-config-version, since: "1.29", last_seen: "1.25", api: kubescheduler.config.k8s.io/v1beta2, replacement: kubescheduler.config.k8s.io/v1,
   kinds: [KubeSchedulerConfiguration]}
- {name: removed-config-version, since: "1.29", last_seen: "1.25", api: kubescheduler.config.k8s.io/v1beta3, replacement: kubescheduler.config.k8s.io/v1,
   kinds: [KubeSchedulerConfiguration]}
