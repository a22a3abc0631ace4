//! What a pod asks of a node, as the scheduler reads it.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::objects::{Labels, Meta, Node, Taint, objects};
use crate::quantity::thousandths;
use crate::selector::{LabelSelector, Requirement};

/// By resource, in thousandths.
pub type Amounts<'a> = BTreeMap<&'a str, f64>;

objects! {
    struct Needs {
        scheduler_name: String,
        priority: i32,
        preemption_policy: String,
        node_selector: Labels,
        affinity: Affinity,
        tolerations: Vec<Toleration>,
        topology_spread_constraints: Vec<Spread>,
        containers: Vec<Container>,
        init_containers: Vec<Container>,
        resources: Resources,
        overhead: Labels,
        volumes: Vec<Volume>,
    }
    struct Affinity {
        #[serde(rename = "nodeAffinity")]
        nodes: NodeAffinity,
        #[serde(rename = "podAffinity")]
        near: PodAffinity,
        #[serde(rename = "podAntiAffinity")]
        away_from: PodAffinity,
    }
    struct NodeAffinity {
        #[serde(alias = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Option<NodeSelector>,
    }
    struct NodeSelector {
        node_selector_terms: Vec<NodeTerm>,
    }
    struct NodeTerm {
        match_expressions: Vec<Requirement>,
        match_fields: Vec<Requirement>,
    }
    struct PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Vec<PodTerm>,
    }
    struct PodTerm {
        label_selector: Option<LabelSelector>,
        namespaces: Vec<String>,
        namespace_selector: Option<LabelSelector>,
        topology_key: String,
    }
    struct Spread {
        max_skew: i32,
        topology_key: String,
        when_unsatisfiable: String,
        label_selector: Option<LabelSelector>,
        match_label_keys: Vec<String>,
        node_affinity_policy: String,
        node_taints_policy: String,
    }
    struct Toleration {
        key: String,
        operator: String,
        value: String,
        effect: String,
    }
    struct Container {
        resources: Resources,
        ports: Vec<Port>,
        restart_policy: String,
    }
    struct Resources {
        requests: Labels,
    }
    struct Port {
        #[serde(rename = "hostPort")]
        number: u16,
        #[serde(rename = "hostIP")]
        address: String,
        protocol: String,
    }
    struct Volume {
        persistent_volume_claim: Option<ClaimSource>,
    }
    struct ClaimSource {
        claim_name: String,
    }
    struct PersistentVolume {
        metadata: Meta,
        spec: PersistentVolumeSpec,
    }
    struct PersistentVolumeSpec {
        claim_ref: Meta,
        node_affinity: NodeAffinity,
    }
}

impl Needs {
    pub fn claims(&self) -> impl Iterator<Item = &str> {
        let sources = self.volumes.iter().filter_map(|it| it.persistent_volume_claim.as_ref());
        sources.map(|source| source.claim_name.as_str())
    }

    pub fn selects(&self, node: &Node) -> bool {
        self.node_selector.iter().all(|(key, value)| node.metadata.labels.get(key) == Some(value))
            && self.affinity.nodes.admits(node)
    }

    pub fn tolerates(&self, taint: &Taint) -> bool {
        taint.effect == "PreferNoSchedule"
            || self.tolerations.iter().any(|it| {
                (it.key.is_empty() || it.key == taint.key)
                    && (it.effect.is_empty() || it.effect == taint.effect)
                    && (!matches!(it.operator.as_str(), "" | "Equal") || it.value == taint.value)
            })
    }

    /// Whether the scheduler would remove a pod of that priority to make room.
    pub fn preempts(&self, priority: i32) -> bool {
        self.priority > priority && self.preemption_policy != "Never"
    }

    pub fn host_ports(&self) -> impl Iterator<Item = &Port> {
        let sidecars = self.init_containers.iter().filter(|it| it.restart_policy == "Always");
        self.containers.iter().chain(sidecars).flat_map(|it| &it.ports).filter(|it| it.number > 0)
    }

    /// The most that the pod needs at any one time: init containers run in turn, sidecars stay.
    pub fn requests(&self) -> Amounts<'_> {
        let (mut total, mut peaks) = (Amounts::new(), Vec::new());
        for container in &self.init_containers {
            let mut peak = total.clone();
            add(&mut peak, &amounts(&container.resources.requests), 1.0);
            if container.restart_policy == "Always" {
                total = peak;
            } else {
                peaks.extend(peak);
            }
        }
        for container in &self.containers {
            add(&mut total, &amounts(&container.resources.requests), 1.0);
        }
        for (resource, peak) in peaks {
            let amount = total.entry(resource).or_default();
            *amount = amount.max(peak);
        }
        total.extend(amounts(&self.resources.requests));
        add(&mut total, &amounts(&self.overhead), 1.0);
        total.insert("pods", 1000.0);
        total.retain(|_, amount| *amount > 0.0);
        total
    }
}

impl NodeAffinity {
    fn terms(&self) -> Option<&[NodeTerm]> {
        self.required.as_ref().map(|selector| selector.node_selector_terms.as_slice())
    }

    pub fn admits(&self, node: &Node) -> bool {
        let fits = |term: &NodeTerm| {
            term.match_expressions.iter().all(|it| it.matches(&node.metadata.labels))
                && term.match_fields.iter().all(|it| it.accepts(Some(&node.metadata.name)))
        };
        self.terms().is_none_or(|terms| terms.iter().any(fits))
    }

    /// The labels that every admitted node has, each with its possible values.
    pub fn equalities(&self) -> impl Iterator<Item = (&str, &[String])> {
        let only = self.terms().filter(|terms| terms.len() == 1).unwrap_or_default();
        only.iter().flat_map(|term| &term.match_expressions).filter_map(Requirement::equality)
    }

    /// The node that a DaemonSet's pod is meant for.
    pub fn pinned_node(&self) -> Option<&String> {
        self.terms()?.first()?.match_fields.first()?.equality()?.1.first()
    }
}

impl Port {
    pub fn collides_with(&self, other: &Self) -> bool {
        let is_any = |port: &Self| matches!(port.address.as_str(), "" | "0.0.0.0");
        (self.number, &self.protocol) == (other.number, &other.protocol)
            && (is_any(self) || is_any(other) || self.address == other.address)
    }
}

impl PersistentVolume {
    /// Older volumes name their zones in a label, joined by `__`.
    pub fn is_reachable_from(&self, node: &Node) -> bool {
        let zones = self.metadata.labels.get("topology.kubernetes.io/zone");
        self.spec.node_affinity.admits(node)
            && (node.zone().is_empty()
                || zones.is_none_or(|zones| zones.split("__").any(|zone| zone == node.zone())))
    }
}

pub fn add<'a>(total: &mut Amounts<'a>, more: &Amounts<'a>, times: f64) {
    for (resource, amount) in more {
        *total.entry(*resource).or_default() += amount * times;
    }
}

pub fn amounts(quantities: &Labels) -> Amounts<'_> {
    quantities.iter().filter_map(|(name, text)| Some((name.as_str(), thousandths(text)?))).collect()
}
