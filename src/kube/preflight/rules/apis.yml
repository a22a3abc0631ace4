# API versions that go, from the Deprecated API Migration Guide and the removal marks in k8s.io/api.
# docs/preflight-rules.md describes the format.

- {name: removed-api, since: "1.16", api: extensions/v1beta1, replacement: apps/v1,
   kinds: [Deployment, DaemonSet, ReplicaSet]}
- {name: removed-api, since: "1.16", api: apps/v1beta1, replacement: apps/v1,
   kinds: [Deployment, StatefulSet, ReplicaSet, ControllerRevision]}
- {name: removed-api, since: "1.16", api: apps/v1beta2, replacement: apps/v1,
   kinds: [Deployment, StatefulSet, DaemonSet, ReplicaSet, ControllerRevision]}
- {name: removed-api, since: "1.16", api: extensions/v1beta1, replacement: networking.k8s.io/v1,
   kinds: [NetworkPolicy]}

- {name: removed-api, since: "1.22", api: admissionregistration.k8s.io/v1beta1, replacement: admissionregistration.k8s.io/v1,
   kinds: [MutatingWebhookConfiguration, ValidatingWebhookConfiguration]}
- {name: removed-api, since: "1.22", api: apiextensions.k8s.io/v1beta1, replacement: apiextensions.k8s.io/v1,
   kinds: [CustomResourceDefinition]}
- {name: removed-api, since: "1.22", api: apiregistration.k8s.io/v1beta1, replacement: apiregistration.k8s.io/v1,
   kinds: [APIService]}
- {name: removed-api, since: "1.22", api: authentication.k8s.io/v1beta1, replacement: authentication.k8s.io/v1,
   kinds: [TokenReview]}
- {name: removed-api, since: "1.22", api: authorization.k8s.io/v1beta1, replacement: authorization.k8s.io/v1,
   kinds: [SubjectAccessReview, LocalSubjectAccessReview, SelfSubjectAccessReview, SelfSubjectRulesReview]}
- {name: removed-api, since: "1.22", api: certificates.k8s.io/v1beta1, replacement: certificates.k8s.io/v1,
   kinds: [CertificateSigningRequest]}
- {name: removed-api, since: "1.22", api: coordination.k8s.io/v1beta1, replacement: coordination.k8s.io/v1,
   kinds: [Lease]}
- {name: removed-api, since: "1.22", api: extensions/v1beta1, replacement: networking.k8s.io/v1,
   kinds: [Ingress]}
- {name: removed-api, since: "1.22", api: networking.k8s.io/v1beta1, replacement: networking.k8s.io/v1,
   kinds: [Ingress, IngressClass]}
- {name: removed-api, since: "1.22", api: rbac.authorization.k8s.io/v1alpha1, replacement: rbac.authorization.k8s.io/v1,
   kinds: [Role, RoleBinding, ClusterRole, ClusterRoleBinding]}
- {name: removed-api, since: "1.22", api: rbac.authorization.k8s.io/v1beta1, replacement: rbac.authorization.k8s.io/v1,
   kinds: [Role, RoleBinding, ClusterRole, ClusterRoleBinding]}
- {name: removed-api, since: "1.22", api: scheduling.k8s.io/v1beta1, replacement: scheduling.k8s.io/v1,
   kinds: [PriorityClass]}
- {name: removed-api, since: "1.22", api: storage.k8s.io/v1beta1, replacement: storage.k8s.io/v1,
   kinds: [CSIDriver, CSINode, StorageClass, VolumeAttachment]}

- {name: removed-api, since: "1.24", api: storage.k8s.io/v1alpha1, replacement: storage.k8s.io/v1,
   kinds: [CSIStorageCapacity, VolumeAttachment]}

- {name: removed-api, since: "1.25", api: batch/v1beta1, replacement: batch/v1,
   kinds: [CronJob]}
- {name: removed-api, since: "1.25", api: discovery.k8s.io/v1beta1, replacement: discovery.k8s.io/v1,
   kinds: [EndpointSlice]}
- {name: removed-api, since: "1.25", api: events.k8s.io/v1beta1, replacement: events.k8s.io/v1,
   kinds: [Event]}
- {name: removed-api, since: "1.25", api: autoscaling/v2beta1, replacement: autoscaling/v2,
   kinds: [HorizontalPodAutoscaler]}
- {name: removed-api, since: "1.25", api: node.k8s.io/v1beta1, replacement: node.k8s.io/v1,
   kinds: [RuntimeClass]}

- {name: removed-api, since: "1.26", api: autoscaling/v2beta2, replacement: autoscaling/v2,
   kinds: [HorizontalPodAutoscaler]}
- {name: removed-api, since: "1.26", api: flowcontrol.apiserver.k8s.io/v1beta1, replacement: flowcontrol.apiserver.k8s.io/v1,
   kinds: [FlowSchema, PriorityLevelConfiguration]}

- {name: removed-api, since: "1.27", api: storage.k8s.io/v1beta1, replacement: storage.k8s.io/v1,
   kinds: [CSIStorageCapacity]}

- {name: removed-api, since: "1.29", api: flowcontrol.apiserver.k8s.io/v1beta2, replacement: flowcontrol.apiserver.k8s.io/v1,
   kinds: [FlowSchema, PriorityLevelConfiguration]}
- {name: removed-api, since: "1.29", api: networking.k8s.io/v1alpha1, replacement: none,
   kinds: [ClusterCIDR]}

- {name: removed-api, since: "1.31", api: resource.k8s.io/v1alpha2, replacement: resource.k8s.io/v1alpha3}

- {name: removed-api, since: "1.32", api: flowcontrol.apiserver.k8s.io/v1beta3, replacement: flowcontrol.apiserver.k8s.io/v1,
   kinds: [FlowSchema, PriorityLevelConfiguration]}
- {name: removed-api, since: "1.32", api: resource.k8s.io/v1alpha3, replacement: none,
   kinds: [PodSchedulingContext]}
- {name: removed-api, since: "1.32", api: coordination.k8s.io/v1alpha1, replacement: coordination.k8s.io/v1alpha2,
   kinds: [LeaseCandidate]}
- {name: removed-api, since: "1.32", api: admissionregistration.k8s.io/v1alpha1, replacement: admissionregistration.k8s.io/v1,
   kinds: [ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding]}
- {name: removed-api, since: "1.32", api: authentication.k8s.io/v1alpha1, replacement: authentication.k8s.io/v1,
   kinds: [SelfSubjectReview]}

- {name: removed-api, since: "1.33", api: authentication.k8s.io/v1beta1, replacement: authentication.k8s.io/v1,
   kinds: [SelfSubjectReview]}

- {name: removed-api, since: "1.34", api: admissionregistration.k8s.io/v1beta1, replacement: admissionregistration.k8s.io/v1,
   kinds: [ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding]}
- {name: removed-api, since: "1.34", api: networking.k8s.io/v1alpha1, replacement: networking.k8s.io/v1,
   kinds: [IPAddress, ServiceCIDR]}
- {name: removed-api, since: "1.34", api: resource.k8s.io/v1alpha3, replacement: resource.k8s.io/v1,
   kinds: [DeviceClass, ResourceClaim, ResourceClaimTemplate, ResourceSlice]}

- {name: removed-api, since: "1.35", api: storage.k8s.io/v1alpha1, replacement: storage.k8s.io/v1,
   kinds: [VolumeAttributesClass]}

- {name: removed-api, since: "1.36", api: scheduling.k8s.io/v1alpha1, replacement: scheduling.k8s.io/v1alpha2,
   kinds: [Workload]}

# Announced in the source, and not yet released.
- {name: removed-api, since: "1.37", api: networking.k8s.io/v1beta1, replacement: networking.k8s.io/v1,
   kinds: [IPAddress, ServiceCIDR]}
- {name: removed-api, since: "1.37", api: storage.k8s.io/v1beta1, replacement: storage.k8s.io/v1,
   kinds: [VolumeAttributesClass]}
- {name: removed-api, since: "1.37", api: certificates.k8s.io/v1alpha1, replacement: certificates.k8s.io/v1beta1,
   kinds: [ClusterTrustBundle]}

- {name: removed-api, since: "1.38", api: resource.k8s.io/v1beta1, replacement: resource.k8s.io/v1,
   kinds: [DeviceClass, ResourceClaim, ResourceClaimTemplate, ResourceSlice]}

# Those that need more than a new apiVersion.
- name: removed-api
  since: "1.25"
  api: policy/v1beta1
  kinds: [PodDisruptionBudget]
  replacement: policy/v1
  fix: use policy/v1, in which an empty selector selects every pod of the namespace

- name: removed-api
  since: "1.35"
  api: storagemigration.k8s.io/v1alpha1
  kinds: [StorageVersionMigration]
  replacement: none
  fix: delete it before the upgrade, and make it anew as storagemigration.k8s.io/v1beta1

- name: pod-security-policy
  since: "1.16"
  api: extensions/v1beta1
  kinds: [PodSecurityPolicy]
  replacement: policy/v1beta1
  fix: use policy/v1beta1 up to 1.24, and Pod Security Admission from then on

- name: pod-security-policy
  since: "1.25"
  warn_since: "1.21"
  api: policy/v1beta1
  kinds: [PodSecurityPolicy]
  replacement: none
  fix: move to Pod Security Admission or another admission controller, then delete the policy

# These go with a release of cert-manager, and so have no Kubernetes version.
- &cert-manager
  name: cert-manager-api
  api: cert-manager.io/v1alpha2
  kinds: [Certificate, CertificateRequest, Issuer, ClusterIssuer]
  replacement: cert-manager.io/v1
  fix: use cert-manager.io/v1, the only version that cert-manager serves from 1.6
- {<<: *cert-manager, api: cert-manager.io/v1alpha3}
- {<<: *cert-manager, api: cert-manager.io/v1beta1}

- &acme
  name: cert-manager-api
  api: acme.cert-manager.io/v1alpha2
  kinds: [Order, Challenge]
  replacement: acme.cert-manager.io/v1
- {<<: *acme, api: acme.cert-manager.io/v1alpha3}
- {<<: *acme, api: acme.cert-manager.io/v1beta1}
