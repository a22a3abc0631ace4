//! The parts of Kubernetes objects that refit reads.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Version;
use super::selector::LabelSelector;

pub type Labels = BTreeMap<String, String>;

macro_rules! objects {
    ($(struct $name:ident { $($(#[$note:meta])* $field:ident: $ty:ty,)* })*) => {$(
        #[derive(Clone, Debug, Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name { $($(#[$note])* pub $field: $ty,)* }
    )*};
}
pub(super) use objects;

objects! {
    struct Meta {
        name: String,
        namespace: String,
        uid: String,
        resource_version: String,
        generation: i64,
        labels: Labels,
        annotations: Labels,
        owner_references: Vec<Owner>,
        finalizers: Vec<String>,
        deletion_timestamp: Option<String>,
        managed_fields: Vec<ManagedFields>,
    }
    struct Owner {
        kind: String,
        name: String,
        controller: bool,
    }
    struct ManagedFields {
        manager: String,
        fields_v1: serde_json::Value,
    }
    struct Condition {
        r#type: String,
        status: String,
        message: String,
    }
    struct Node {
        metadata: Meta,
        spec: NodeSpec,
        status: NodeStatus,
    }
    struct NodeSpec {
        unschedulable: bool,
        taints: Vec<Taint>,
    }
    struct NodeStatus {
        conditions: Vec<Condition>,
        node_info: NodeInfo,
        allocatable: Labels,
        addresses: Vec<NodeAddress>,
    }
    struct NodeAddress {
        address: String,
    }
    struct NodeInfo {
        kubelet_version: String,
        #[serde(rename = "bootID")]
        boot_id: String,
    }
    struct Pod {
        metadata: Meta,
        spec: PodSpec,
        status: PodStatus,
    }
    struct PodSpec {
        node_name: String,
        termination_grace_period_seconds: i64,
        containers: Vec<Container>,
        volumes: Vec<Volume>,
    }
    struct Container {
        name: String,
        image: String,
        command: Vec<String>,
        volume_mounts: Vec<VolumeMount>,
    }
    struct VolumeMount {
        name: String,
        mount_path: String,
        read_only: bool,
    }
    struct Volume {
        name: String,
        empty_dir: Option<serde_json::Value>,
        host_path: Option<HostPath>,
    }
    struct HostPath {
        path: String,
    }
    struct PodStatus {
        phase: String,
        conditions: Vec<Condition>,
        container_statuses: Vec<ContainerStatus>,
    }
    struct ContainerStatus {
        #[serde(rename = "containerID")]
        container_id: String,
        /// One entry: `running`, `waiting` or `terminated`.
        state: BTreeMap<String, ContainerState>,
    }
    struct ContainerState {
        reason: String,
    }
    struct Budget {
        metadata: Meta,
        spec: BudgetSpec,
        status: BudgetStatus,
    }
    struct BudgetSpec {
        selector: Option<LabelSelector>,
        min_available: serde_json::Value,
        unhealthy_pod_eviction_policy: String,
    }
    struct BudgetStatus {
        observed_generation: i64,
        disruptions_allowed: i64,
        current_healthy: i64,
        desired_healthy: i64,
        expected_pods: i64,
    }
    struct Workload {
        metadata: Meta,
        spec: WorkloadSpec,
        status: WorkloadStatus,
    }
    struct WorkloadSpec {
        replicas: u32,
        selector: LabelSelector,
        template: PodTemplate,
        update_strategy: UpdateStrategy,
    }
    struct PodTemplate {
        spec: PodSpec,
    }
    struct UpdateStrategy {
        r#type: String,
        /// `maxUnavailable` and `maxSurge`: each a number or a percentage.
        rolling_update: BTreeMap<String, serde_json::Value>,
    }
    struct WorkloadStatus {
        observed_generation: i64,
        available_replicas: u32,
        desired_number_scheduled: u32,
        current_number_scheduled: u32,
        number_available: u32,
        updated_number_scheduled: u32,
    }
    struct ConfigMap {
        data: Labels,
        binary_data: Labels,
    }
    struct Lease {
        metadata: Meta,
        spec: LeaseSpec,
    }
    struct LeaseSpec {
        holder_identity: String,
        lease_duration_seconds: u32,
        acquire_time: Option<chrono::DateTime<chrono::Utc>>,
        renew_time: Option<chrono::DateTime<chrono::Utc>>,
    }
}

pub const NOT_READY_TAINT: &str = "node.kubernetes.io/not-ready";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Taint {
    pub key: String,
    pub value: String,
    pub effect: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_added: Option<String>,
}

impl Meta {
    /// `namespace/name`, or the name of an object that has no namespace.
    pub fn id(&self) -> String {
        match self.namespace.as_str() {
            "" => self.name.clone(),
            namespace => format!("{namespace}/{}", self.name),
        }
    }

    pub fn controller(&self) -> Option<&Owner> {
        self.owner_references.iter().find(|owner| owner.controller)
    }
}

fn is_ready(conditions: &[Condition]) -> bool {
    conditions.iter().any(|condition| condition.r#type == "Ready" && condition.status == "True")
}

impl Node {
    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    pub fn is_ready(&self) -> bool {
        is_ready(&self.status.conditions)
    }

    pub fn kubelet(&self) -> Option<Version> {
        Version::reported(&self.status.node_info.kubelet_version)
    }

    pub fn zone(&self) -> &str {
        self.metadata.labels.get("topology.kubernetes.io/zone").map_or("", String::as_str)
    }
}

impl Pod {
    pub fn is_ready(&self) -> bool {
        is_ready(&self.status.conditions)
    }

    pub fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.status.phase.as_str(), "Succeeded" | "Failed")
    }

    /// Of a static pod: `kube-apiserver`, `etcd`...
    pub fn component(&self) -> &str {
        self.metadata.labels.get("component").map_or("", String::as_str)
    }

    /// The version in the first container's image.
    pub fn version(&self) -> Option<Version> {
        Version::of_image(&self.spec.containers.first()?.image)
    }

    /// The value of `--name=value` in the first container's command.
    pub fn flag(&self, name: &str) -> Option<&str> {
        let mut command = self.spec.containers.first()?.command.iter().rev();
        command.find_map(|word| word.strip_prefix("--")?.strip_prefix(name)?.strip_prefix('='))
    }

    /// Where a path of the first container is on the node.
    pub fn host_path(&self, path: &str) -> Option<String> {
        let (mount, rest) = (self.spec.containers.first()?.volume_mounts.iter())
            .filter_map(|mount| {
                let rest = path.strip_prefix(mount.mount_path.trim_end_matches('/'))?;
                (rest.is_empty() || rest.starts_with('/')).then_some((mount, rest))
            })
            .min_by_key(|(_, rest)| rest.len())?;
        let volume = self.spec.volumes.iter().find(|volume| volume.name == mount.name)?;
        Some(format!("{}{rest}", volume.host_path.as_ref()?.path.trim_end_matches('/')))
    }

    /// The paths on the node that its flags name, other than those of logs.
    pub fn flag_paths(&self) -> Vec<String> {
        let (mut is_output, mut paths) = (false, Vec::new());
        let command = self.spec.containers.iter().flat_map(|container| &container.command);
        for word in command.flat_map(|word| word.split(['=', ',', ':'])) {
            is_output = if word.starts_with('-') { word.contains("log") } else { is_output };
            paths.extend(self.host_path(word).filter(|_| word.starts_with('/') && !is_output));
        }
        paths
    }

    pub fn path(&self) -> String {
        format!("/api/v1/namespaces/{}/pods/{}", self.metadata.namespace, self.metadata.name)
    }

    /// Why the scheduler has found no node for it.
    pub fn unschedulable(&self) -> Option<&str> {
        (self.status.conditions.iter())
            .find(|condition| condition.r#type == "PodScheduled" && condition.status == "False")
            .map(|condition| condition.message.as_str())
    }

    /// Why the pod is not ready, in the cluster's own words.
    pub fn trouble(&self) -> String {
        let unscheduled = self.unschedulable().map(|why| format!("Pending ({why})"));
        let stopped = (self.status.container_statuses.iter())
            .flat_map(|container| container.state.values())
            .find(|state| !state.reason.is_empty())
            .map(|state| state.reason.clone());
        unscheduled.or(stopped).unwrap_or_else(|| "not ready".to_owned())
    }
}

impl Workload {
    /// Of a DaemonSet.
    pub fn is_rolling(&self) -> bool {
        self.spec.update_strategy.r#type == "RollingUpdate"
            && self.status.updated_number_scheduled < self.status.desired_number_scheduled
    }
}

impl Budget {
    pub fn covers(&self, pod: &Pod) -> bool {
        self.metadata.namespace == pod.metadata.namespace
            && self.spec.selector.as_ref().is_some_and(|s| s.matches(&pod.metadata.labels))
    }
}

/// An object as the API server would give it.
#[cfg(test)]
pub(super) fn saved<T: serde::de::DeserializeOwned>(json: serde_json::Value) -> T {
    serde_json::from_value(json).unwrap()
}
