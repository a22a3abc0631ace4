//! Whether the cluster's nodes and workloads are all there.

use std::collections::BTreeMap;
use std::fmt;

use super::objects::{Meta, Node, Pod, Workload};
use super::selector::Selection;
use super::{Api, KubeError};

/// By how much each object fell short before anything was changed.
pub type Baseline = BTreeMap<String, u32>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ailment {
    /// Such as `Deployment shop/web`.
    pub object: String,
    /// How many pods are unavailable. Zero while only a rollout is under way.
    pub shortfall: u32,
    pub symptom: String,
}

impl Ailment {
    fn new(kind: &str, object: &Meta, shortfall: u32, symptom: impl Into<String>) -> Self {
        Self { object: format!("{kind} {}", object.id()), shortfall, symptom: symptom.into() }
    }

    /// What was unhealthy before may stay so, but not get worse.
    pub fn is_tolerated(&self, baseline: &Baseline) -> bool {
        baseline.get(&self.object).is_some_and(|before| self.shortfall <= *before)
    }
}

impl fmt::Display for Ailment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.object, self.symptom)
    }
}

pub fn examine(api: Api<'_>, ignored: &Selection) -> Result<Vec<Ailment>, KubeError> {
    let counts = |kind, object: &Meta| !ignored.includes(kind, object);
    let (nodes, pods) = (api.nodes()?, api.control_plane_pods()?);
    let nodes = nodes.iter().filter(|node| counts("Node", &node.metadata)).filter_map(of_node);
    let pods = pods.iter().filter(|pod| counts("Pod", &pod.metadata)).filter_map(of_pod);
    let mut ailments: Vec<_> = nodes.chain(pods).collect();
    for kind in ["Deployment", "StatefulSet", "DaemonSet"] {
        let workloads: Vec<Workload> =
            api.list(&format!("/apis/apps/v1/{}s", kind.to_lowercase()))?;
        let watched = workloads.iter().filter(|workload| counts(kind, &workload.metadata));
        ailments.extend(watched.filter_map(|workload| of_workload(kind, workload)));
    }
    Ok(ailments)
}

pub fn baseline(ailments: &[Ailment]) -> Baseline {
    ailments.iter().map(|ailment| (ailment.object.clone(), ailment.shortfall)).collect()
}

fn of_node(node: &Node) -> Option<Ailment> {
    (!node.is_ready()).then(|| Ailment::new("Node", &node.metadata, 1, "is not Ready"))
}

fn of_pod(pod: &Pod) -> Option<Ailment> {
    (!pod.is_ready())
        .then(|| Ailment::new("Pod", &pod.metadata, 1, format!("is {}", pod.trouble())))
}

fn of_workload(kind: &str, workload: &Workload) -> Option<Ailment> {
    let Workload { metadata, spec, status } = workload;
    let (available, wanted) = match kind {
        "DaemonSet" => (status.number_available, status.desired_number_scheduled),
        _ => (status.available_replicas, spec.replicas),
    };
    // kubeadm rolls kube-proxy out node by node, and between two nodes every pod is available.
    let is_rolling = kind == "DaemonSet"
        && spec.update_strategy.r#type == "RollingUpdate"
        && status.updated_number_scheduled < wanted;
    let symptom = if metadata.deletion_timestamp.is_some() {
        return None;
    } else if available < wanted {
        format!("has {available} of {wanted} pods available")
    } else if is_rolling || status.observed_generation < metadata.generation {
        "is being rolled out".to_owned()
    } else {
        return None;
    };
    Some(Ailment::new(kind, metadata, wanted.saturating_sub(available), symptom))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::objects::saved;
    use super::*;

    fn deployment(available: u32) -> Option<Ailment> {
        let workload = saved(json!({
            "metadata": {"name": "web", "namespace": "shop"},
            "spec": {"replicas": 3},
            "status": {"availableReplicas": available},
        }));
        of_workload("Deployment", &workload)
    }

    #[test]
    fn the_baseline_tolerates_no_worsening() {
        assert_eq!(deployment(3), None);
        let before = deployment(2).unwrap();
        assert_eq!(before.to_string(), "Deployment shop/web has 2 of 3 pods available");
        let baseline = baseline(std::slice::from_ref(&before));
        assert!(before.is_tolerated(&baseline));
        assert!(!deployment(1).unwrap().is_tolerated(&baseline));
        assert!(!before.is_tolerated(&Baseline::new()));
    }

    #[test]
    fn a_daemon_set_is_awaited_only_if_it_rolls_by_itself() {
        let with = |strategy| {
            let status = json!({"desiredNumberScheduled": 3, "numberAvailable": 3, "updatedNumberScheduled": 1});
            let workload =
                saved(json!({"spec": {"updateStrategy": {"type": strategy}}, "status": status}));
            of_workload("DaemonSet", &workload)
        };
        assert!(with("RollingUpdate").is_some());
        assert!(with("OnDelete").is_none());
    }
}
