# What workloads and their volumes rely on, and a version takes away.

# In-tree volume drivers whose volumes a CSI driver takes over. A volume that it has taken over bears the annotation.
- &migrated
  name: in-tree-volume
  warn_since: "1.0"
  kinds: [PersistentVolume, $workloads]
  unless: metadata.annotations."pv.kubernetes.io/migrated-to"
  since: "1.26"
  field: [spec.cinder, $pod.volumes.*.cinder]
  message: from 1.26, cinder volumes work only through a CSI driver
  fix: install the CSI driver cinder.csi.openstack.org, which takes them over
- <<: *migrated
  since: "1.27"
  field: [spec.awsElasticBlockStore, $pod.volumes.*.awsElasticBlockStore]
  message: from 1.27, awsElasticBlockStore volumes work only through a CSI driver
  fix: install the CSI driver ebs.csi.aws.com, which takes them over
- <<: *migrated
  since: "1.27"
  field: [spec.azureDisk, $pod.volumes.*.azureDisk]
  message: from 1.27, azureDisk volumes work only through a CSI driver
  fix: install the CSI driver disk.csi.azure.com, which takes them over
- <<: *migrated
  since: "1.28"
  field: [spec.gcePersistentDisk, $pod.volumes.*.gcePersistentDisk]
  message: from 1.28, gcePersistentDisk volumes work only through a CSI driver
  fix: install the CSI driver pd.csi.storage.gke.io, which takes them over
- <<: *migrated
  since: "1.30"
  field: [spec.azureFile, $pod.volumes.*.azureFile]
  message: from 1.30, azureFile volumes work only through a CSI driver
  fix: install the CSI driver file.csi.azure.com, which takes them over
- <<: *migrated
  since: "1.30"
  field: [spec.vsphereVolume, $pod.volumes.*.vsphereVolume]
  message: from 1.30, vsphereVolume volumes work only through a CSI driver
  fix: install the CSI driver csi.vsphere.vmware.com, which takes them over
- <<: *migrated
  since: "1.33"
  field: [spec.portworxVolume, $pod.volumes.*.portworxVolume]
  message: from 1.33, portworxVolume volumes work only through a CSI driver
  fix: install the CSI driver pxd.portworx.com, which takes them over

# In-tree volume drivers that go with nothing in their place.
- &dropped
  name: in-tree-volume
  warn_since: "1.0"
  kinds: [PersistentVolume, $workloads]
  fix: copy the data to a volume of a CSI driver
  since: "1.16"
  field: [spec.photonPersistentDisk, $pod.volumes.*.photonPersistentDisk]
  message: from 1.16, photonPersistentDisk volumes cannot be mounted
- <<: *dropped
  since: "1.22"
  field: [spec.scaleIO, $pod.volumes.*.scaleIO]
  message: from 1.22, scaleIO volumes cannot be mounted
- <<: *dropped
  since: "1.25"
  field: [spec.flocker, $pod.volumes.*.flocker]
  message: from 1.25, flocker volumes cannot be mounted
- <<: *dropped
  since: "1.25"
  field: [spec.quobyte, $pod.volumes.*.quobyte]
  message: from 1.25, quobyte volumes cannot be mounted
- <<: *dropped
  since: "1.25"
  field: [spec.storageos, $pod.volumes.*.storageos]
  message: from 1.25, storageos volumes cannot be mounted
- <<: *dropped
  since: "1.26"
  field: [spec.glusterfs, $pod.volumes.*.glusterfs]
  message: from 1.26, glusterfs volumes cannot be mounted
- <<: *dropped
  since: "1.31"
  field: [spec.cephfs, $pod.volumes.*.cephfs]
  message: from 1.31, cephfs volumes cannot be mounted
- <<: *dropped
  since: "1.31"
  field: [spec.rbd, $pod.volumes.*.rbd]
  message: from 1.31, rbd volumes cannot be mounted
- name: in-tree-volume
  since: "1.33"
  warn_since: "1.11"
  field: $pod.volumes.*.gitRepo
  message: from 1.33, the kubelet refuses gitRepo volumes
  fix: clone into an emptyDir from an init container

- name: in-tree-volume
  severity: warning
  kinds: [StorageClass.storage.k8s.io]
  field: provisioner
  matches: ^kubernetes\.io/(cinder|aws-ebs|azure-disk|gce-pd|azure-file|vsphere-volume|portworx-volume|photon-pd|scaleio|flocker|quobyte|storageos|glusterfs|rbd)$
  message: the provisioner $0 is an in-tree one, which Kubernetes retires
  fix: make a StorageClass of the provider's CSI driver

- &label
  name: retired-node-label
  since: "1.24"
  warn_since: "1.20"
  field:
    - $pod.nodeSelector.~
    - $pod.affinity.nodeAffinity.**.key
    - $pod.affinity.podAffinity|podAntiAffinity.**.topologyKey
    - $pod.topologySpreadConstraints.*.topologyKey
  matches: ^node-role\.kubernetes\.io/master$
  message: kubeadm takes the label $0 off nodes in 1.24
  fix: select on node-role.kubernetes.io/control-plane
- &deprecated-label
  <<: *label
  severity: warning
  since: "1.14"
  warn_since: null
  matches: ^beta\.kubernetes\.io/(os|arch)$
  message: the node label $0 is deprecated
  fix: select on kubernetes.io/$1
- <<: *deprecated-label
  since: "1.17"
  matches: ^beta\.kubernetes\.io/instance-type$
  fix: select on node.kubernetes.io/instance-type
- <<: *deprecated-label
  since: "1.17"
  matches: ^failure-domain\.beta\.kubernetes\.io/(.+)$
  fix: select on topology.kubernetes.io/$1
- <<: *deprecated-label
  matches: ^beta\.kubernetes\.io/.+
  except: /(os|arch|instance-type)$
  fix: select on a label of your own, since this one has no successor

- name: bitnami-run-as-group
  severity: warning
  crossing: "1.20"
  field: $pod.containers|initContainers.*.image
  matches: (^|/)bitnami(legacy)?/
  unless: [$here.securityContext.runAsGroup, $pod.securityContext.runAsGroup]
  message: a Bitnami image runs with no runAsGroup, and may lose access to its files across 1.20
  fix: set runAsGroup in the securityContext of the container or the pod

- &single
  name: single-replica
  severity: warning
  kinds: [Deployment, StatefulSet]
  only_if_drained: true
  field: spec.replicas
  matches: ^1(\.0)?$
  message: a workload of one replica is down while its node is drained
  fix: run two replicas under a disruption budget, or plan for the downtime
- {<<: *single, field: null, matches: null, unless: spec.replicas}
