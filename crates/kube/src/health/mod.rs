//! Whether the cluster's nodes and workloads are all there.

mod daemons;
pub mod prometheus;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::cause::{self, Clue, Inquiry, MOST_EXAMINED};
use super::direct::DEPLOYMENTS;
use super::objects::{Meta, Node, Pod, Workload};
use super::selector::{LabelSelector, Selection};
use super::{Api, Cluster, KubeError};

const WORKLOADS: [&str; 3] = ["Deployment", "StatefulSet", "DaemonSet"];
/// With trouble in more places, it takes fewer calls to list the whole cluster.
const MOST_PLACES: usize = 5;

/// By how much each object fell short before anything was changed.
pub type Baseline = BTreeMap<String, u32>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ailment {
    /// Such as `Deployment shop/web`.
    pub object: String,
    /// How many pods are unavailable. Zero while only a rollout is under way.
    pub shortfall: u32,
    pub symptom: String,
    place: Place,
    name: String,
    /// Of a workload's pods.
    selector: LabelSelector,
}

/// What one call lists: a kind in a namespace, or with no namespace all of the kind.
type Place = (&'static str, String);

/// Looks at a cluster again and again.
pub struct Examiner<'a> {
    api: Api<'a>,
    ignored: &'a Selection,
    /// As of the last list of Nodes.
    ignored_nodes: BTreeSet<String>,
    ailing: BTreeSet<Place>,
    /// Of each rollout that cannot go on for Nodes that do not count.
    pub stalled: BTreeSet<String>,
}

impl Ailment {
    fn new(kind: &'static str, object: &Meta, shortfall: u32, symptom: impl Into<String>) -> Self {
        let (place, symptom) = ((kind, object.namespace.clone()), symptom.into());
        let (name, selector) = (object.name.clone(), LabelSelector::default());
        Self {
            object: format!("{kind} {}", object.id()),
            shortfall,
            symptom,
            place,
            name,
            selector,
        }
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
    Examiner::new(api, ignored).look(&Baseline::new())
}

impl<'a> Examiner<'a> {
    pub fn new(api: Api<'a>, ignored: &'a Selection) -> Self {
        let (ignored_nodes, ailing, stalled) = Default::default();
        Self { api, ignored, ignored_nodes, ailing, stalled }
    }

    /// What is worse than the baseline. While the last look's trouble lasts, it asks only about
    /// that; but only a look at the whole cluster finds it healthy.
    pub fn look(&mut self, baseline: &Baseline) -> Result<Vec<Ailment>, KubeError> {
        let mut known = Vec::from_iter(std::mem::take(&mut self.ailing));
        if known.len() > MOST_PLACES {
            known.clear();
        }
        let kinds = ["Node", "Pod"].into_iter().chain(WORKLOADS);
        let mut ailments = Vec::new();
        for places in [known, kinds.map(|kind| (kind, String::new())).collect()] {
            for (kind, namespace) in places {
                ailments.extend(self.of_place(kind, &namespace)?);
            }
            ailments.retain(|ailment| !ailment.is_tolerated(baseline));
            if !ailments.is_empty() {
                break;
            }
        }
        // One namespace may hold most of them, and the shortcut is only for all at once.
        let are_many = self.api.kubectl.shortcuts.is_long(DEPLOYMENTS);
        let place = |ailment: &Ailment| match &ailment.place {
            ("Deployment", _) if are_many => ("Deployment", String::new()),
            place => place.clone(),
        };
        self.ailing = ailments.iter().map(place).collect();
        Ok(ailments)
    }

    /// Why the first few ail. Nodes and control planes come first, and often explain the rest.
    pub fn explain(&self, cluster: &Cluster, ailments: &[Ailment]) -> Vec<Clue> {
        let mut first: Vec<_> = ailments.iter().filter(|it| it.shortfall > 0).collect();
        first.sort_by_key(|it| WORKLOADS.contains(&it.place.0));
        first.into_iter().take(MOST_EXAMINED).flat_map(|it| self.clues(cluster, it)).collect()
    }

    /// Adds its reason to the symptom of each of the first few.
    pub fn add_reasons(&self, cluster: &Cluster, ailments: &mut [Ailment]) {
        for ailment in ailments.iter_mut().filter(|it| it.shortfall > 0).take(MOST_EXAMINED) {
            if let Some(reason) = cause::best(&self.clues(cluster, ailment)) {
                ailment.symptom = format!("{}: {}", ailment.symptom, reason.text);
            }
        }
    }

    fn clues(&self, cluster: &Cluster, ailment: &Ailment) -> Vec<Clue> {
        let inquiry = Inquiry::new(self.api).within(cluster, &self.ignored_nodes);
        match &ailment.place {
            ("Node", _) => inquiry.of_node(&ailment.name),
            ("Pod", _) => inquiry.of_static_pod(&ailment.name),
            (_, namespace) => inquiry.of_workload(namespace, &ailment.name, &ailment.selector),
        }
    }

    fn of_place(&mut self, kind: &'static str, namespace: &str) -> Result<Vec<Ailment>, KubeError> {
        let (api, ignored) = (self.api, self.ignored);
        let counts = |object: &Meta| !ignored.includes(kind, object);
        if kind == "Node" {
            let (nodes, others): (Vec<_>, Vec<_>) =
                api.nodes_in_brief()?.into_iter().partition(|node| counts(&node.metadata));
            self.ignored_nodes = others.into_iter().map(|node| node.metadata.name).collect();
            return Ok(nodes.iter().filter_map(of_node).collect());
        }
        if kind == "Pod" {
            let pods = api.control_plane_pods()?;
            return Ok(pods
                .iter()
                .filter(|pod| counts(&pod.metadata))
                .filter_map(of_pod)
                .collect());
        }
        let scope =
            if namespace.is_empty() { String::new() } else { format!("namespaces/{namespace}/") };
        let ails = |it: &Workload| counts(&it.metadata) && of_workload(kind, it).is_some();
        let mut ailing = if (kind, namespace) == ("Deployment", "") {
            api.deployments(ails)?
        } else {
            api.list(&format!("/apis/apps/v1/{scope}{}s", kind.to_lowercase()))?
        };
        ailing.retain(ails);
        if kind == "DaemonSet" && !self.ignored_nodes.is_empty() {
            for set in &mut ailing {
                let nodes = daemons::discount(api, set, &self.ignored_nodes)?;
                self.stalled.extend((!nodes.is_empty()).then(|| format!(
                    "the rollout of DaemonSet {} is stuck on {}, so other nodes keep its old pods; \
                     delete those pods or the dead Nodes, or raise its maxUnavailable",
                    set.metadata.id(),
                    nodes.join(", ")
                )));
            }
        }
        Ok(ailing.iter().filter_map(|workload| of_workload(kind, workload)).collect())
    }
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

fn of_workload(kind: &'static str, workload: &Workload) -> Option<Ailment> {
    let Workload { metadata, spec, status } = workload;
    let (available, wanted) = match kind {
        "DaemonSet" => (status.number_available, status.desired_number_scheduled),
        _ => (status.available_replicas, spec.replicas),
    };
    // kubeadm rolls kube-proxy out node by node, and between two nodes every pod is available.
    let is_rolling = kind == "DaemonSet" && workload.is_rolling();
    let symptom = if metadata.deletion_timestamp.is_some() {
        return None;
    } else if available < wanted {
        format!("has {available} of {wanted} pods available")
    } else if is_rolling || status.observed_generation < metadata.generation {
        "is being rolled out".to_owned()
    } else {
        return None;
    };
    let ailment = Ailment::new(kind, metadata, wanted.saturating_sub(available), symptom);
    Some(Ailment { selector: spec.selector.clone(), ..ailment })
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
