# API versions whose end generated.yml cannot date, or that need more than a new apiVersion. From the Deprecated API
# Migration Guide and the removal marks in k8s.io/api. docs/preflight-rules.md describes the format.

- {name: removed-api, since: "1.16", api: extensions/v1beta1, replacement: apps/v1,
   kinds: [Deployment, DaemonSet, ReplicaSet]}
- {name: removed-api, since: "1.16", api: apps/v1beta1, replacement: apps/v1,
   kinds: [Deployment, StatefulSet, ReplicaSet, ControllerRevision]}
- {name: removed-api, since: "1.16", api: apps/v1beta2, replacement: apps/v1,
   kinds: [Deployment, StatefulSet, DaemonSet, ReplicaSet, ControllerRevision]}
- {name: removed-api, since: "1.16", api: extensions/v1beta1, replacement: networking.k8s.io/v1,
   kinds: [NetworkPolicy]}

- {name: removed-api, since: "1.26", api: autoscaling/v2beta2, replacement: autoscaling/v2,
   kinds: [HorizontalPodAutoscaler]}
- {name: removed-api, since: "1.26", api: flowcontrol.apiserver.k8s.io/v1beta1, replacement: flowcontrol.apiserver.k8s.io/v1,
   kinds: [FlowSchema, PriorityLevelConfiguration]}

- {name: removed-api, since: "1.27", api: storage.k8s.io/v1beta1, replacement: storage.k8s.io/v1,
   kinds: [CSIStorageCapacity]}
- {name: removed-api, since: "1.27", api: resource.k8s.io/v1alpha1, replacement: resource.k8s.io/v1alpha2}

- {name: removed-api, since: "1.29", api: flowcontrol.apiserver.k8s.io/v1beta2, replacement: flowcontrol.apiserver.k8s.io/v1,
   kinds: [FlowSchema, PriorityLevelConfiguration]}
- {name: removed-api, since: "1.29", api: networking.k8s.io/v1alpha1, replacement: none,
   kinds: [ClusterCIDR]}

- name: removed-api
  since: "1.25"
  api: policy/v1beta1
  kinds: [PodDisruptionBudget]
  replacement: policy/v1
  fix: use policy/v1, in which an empty selector selects every pod of the namespace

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
