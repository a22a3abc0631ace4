# kubeadm 1.34 brings etcd 3.6, and 1.37 brings etcd 3.7. From etcd's upgrade guides, and from the flags in the
# source of 3.5.33, 3.6.4 and 3.7.0.

# The members of a running cluster are asked for their version, so a tag counts only in saved manifests.
# An application's own etcd is left out: its pods have a generated name.
- &unsafe
  name: etcd-version
  since: "1.34"
  only_if_saved: true
  kinds: [Pod]
  unless: metadata.generateName
  field: $pod.containers.*.image
  matches: (^|/)etcd:v?3\.([0-4]\.\d+|5\.(\d|1\d|2[0-5]))\b
  message: 1.34 brings etcd 3.6, and the step from before 3.5.26 may revive removed members and stop the cluster
  fix: >-
    while the cluster is at 1.33, set `etcd.local.imageTag` in the ConfigMap kube-system/kubeadm-config to etcd 3.5.32
    or a later 3.5, run `kubeadm upgrade node phase control-plane` on one control plane after another, and take the
    setting out again
- <<: *unsafe
  severity: warning
  matches: (^|/)etcd:v?3\.5\.(2[6-9]|3[01])\b
  message: 1.34 brings etcd 3.6, before which etcd asks for 3.5.32; it matters most if `--enable-v2` was ever on
- <<: *unsafe
  since: "1.37"
  matches: (^|/)etcd:v?3\.(5\.(2[6-9]|[3-9]\d)|6\.(\d|10))\b
  message: 1.37 brings etcd 3.7, which needs every member at 3.6.11 or later first
  fix: >-
    while the cluster is at 1.36, set `etcd.local.imageTag` in the ConfigMap kube-system/kubeadm-config to etcd 3.6.11
    or a later 3.6, run `kubeadm upgrade node phase control-plane` on one control plane after another, and take the
    setting out again

- name: removed-flag
  since: "1.34"
  component: etcd
  flags: [enable-v2, experimental-enable-v2v3]
  fix: take it out, or etcd 3.6 will not start. If it was ever on, `etcdutl check v2store` must pass on every member
- name: removed-flag
  since: "1.34"
  component: etcd
  flags: [proxy, proxy-dial-timeout, proxy-failure-wait, proxy-read-timeout, proxy-refresh-interval, proxy-write-timeout]

# etcd 3.6 refuses an experimental flag beside its successor. kubeadm adds these two successors itself.
- name: removed-flag
  since: "1.34"
  component: etcd
  flags: [experimental-initial-corrupt-check]
  kubeadm_writes: "true"
  message: etcd 3.6 refuses --experimental-initial-corrupt-check beside the gate InitialCorruptCheck, which kubeadm sets from 1.34
  fix: take it out; kubeadm turns the check on by itself
- name: removed-flag
  since: "1.34"
  component: etcd
  flags: [experimental-watch-progress-notify-interval]
  kubeadm_writes: 5s
  message: etcd 3.6 refuses --experimental-watch-progress-notify-interval beside its successor, which kubeadm sets from 1.34
  fix: take it out, and once etcd is at 3.6 give the value to --watch-progress-notify-interval
- &pair {name: removed-flag, since: "1.34", component: etcd, flags: [experimental-bootstrap-defrag-threshold-megabytes],
   beside: bootstrap-defrag-threshold-megabytes}
- {<<: *pair, flags: [experimental-compact-hash-check-time], beside: compact-hash-check-time}
- {<<: *pair, flags: [experimental-compaction-batch-limit], beside: compaction-batch-limit}
- {<<: *pair, flags: [experimental-compaction-sleep-interval], beside: compaction-sleep-interval}
- {<<: *pair, flags: [experimental-corrupt-check-time], beside: corrupt-check-time}
- {<<: *pair, flags: [experimental-distributed-tracing-address], beside: distributed-tracing-address}
- {<<: *pair, flags: [experimental-distributed-tracing-instance-id], beside: distributed-tracing-instance-id}
- {<<: *pair, flags: [experimental-distributed-tracing-sampling-rate], beside: distributed-tracing-sampling-rate}
- {<<: *pair, flags: [experimental-distributed-tracing-service-name], beside: distributed-tracing-service-name}
- {<<: *pair, flags: [experimental-downgrade-check-time], beside: downgrade-check-time}
- {<<: *pair, flags: [experimental-enable-distributed-tracing], beside: enable-distributed-tracing}
- {<<: *pair, flags: [experimental-memory-mlock], beside: memory-mlock}
- {<<: *pair, flags: [experimental-peer-skip-client-san-verification], beside: peer-skip-client-san-verification}
- {<<: *pair, flags: [experimental-snapshot-catchup-entries], beside: snapshot-catchup-entries}
- {<<: *pair, flags: [experimental-warning-apply-duration], beside: warning-apply-duration}
- {<<: *pair, flags: [experimental-compact-hash-check-enabled], beside: CompactHashCheck}
- {<<: *pair, flags: [experimental-enable-lease-checkpoint], beside: LeaseCheckpoint}
- {<<: *pair, flags: [experimental-enable-lease-checkpoint-persist], beside: LeaseCheckpointPersist}
- {<<: *pair, flags: [experimental-stop-grpc-service-on-defrag], beside: StopGRPCServiceOnDefrag}
- {<<: *pair, flags: [experimental-txn-mode-write-with-shared-buffer], beside: TxnModeWriteWithSharedBuffer}

- name: removed-flag
  since: "1.37"
  component: etcd
  flags: [experimental-bootstrap-defrag-threshold-megabytes, experimental-compact-hash-check-enabled,
    experimental-compact-hash-check-time, experimental-compaction-batch-limit, experimental-compaction-sleep-interval,
    experimental-corrupt-check-time, experimental-distributed-tracing-address,
    experimental-distributed-tracing-instance-id, experimental-distributed-tracing-sampling-rate,
    experimental-distributed-tracing-service-name, experimental-downgrade-check-time,
    experimental-enable-distributed-tracing, experimental-enable-lease-checkpoint,
    experimental-enable-lease-checkpoint-persist, experimental-memory-mlock,
    experimental-peer-skip-client-san-verification, experimental-snapshot-catchup-entries,
    experimental-stop-grpc-service-on-defrag, experimental-txn-mode-write-with-shared-buffer,
    experimental-warning-apply-duration, experimental-warning-unary-request-duration]
  fix: once etcd is at 3.6, use the flag without `experimental-` or its feature gate, or etcd 3.7 will not start
- {name: removed-flag, since: "1.37", component: etcd, flags: [discovery, discovery-proxy]}
