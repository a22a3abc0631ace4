//! A Node's labels and taints, kept so that what an upgrade or a replacement drops can be put back.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::objects::{Labels, NOT_READY_TAINT, Node, Taint};

/// Controllers set and clear these to follow the node's state, so a missing one is not lost.
const PASSING: [&str; 11] = [
    NOT_READY_TAINT,
    "node.kubernetes.io/unreachable",
    "node.kubernetes.io/unschedulable",
    "node.kubernetes.io/network-unavailable",
    "node.kubernetes.io/out-of-service",
    "node.cloudprovider.kubernetes.io/",
    "node.cilium.io/agent-not-ready",
    "feature.node.kubernetes.io/",
    "karpenter.sh/disrupted",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
];

/// These describe the machine, and its successor gets its own.
const OF_THE_MACHINE: [&str; 8] = [
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "kubernetes.io/arch",
    "beta.kubernetes.io/",
    "node.kubernetes.io/instance-type",
    "node.kubernetes.io/windows-build",
    "node-role.kubernetes.io/control-plane",
    "node-role.kubernetes.io/master",
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marks {
    labels: Labels,
    taints: Vec<Taint>,
}

fn is_lasting(key: &str) -> bool {
    let is_pressure = key.starts_with("node.kubernetes.io/") && key.ends_with("-pressure");
    !is_pressure && !PASSING.iter().any(|prefix| key.starts_with(prefix))
}

/// A controller, such as kube-vip, moves its labels as it sees fit and puts them back by itself.
fn is_a_controllers(node: &Node, label: &str) -> bool {
    managers(node, label).any(|name| {
        !["kubectl", "kubeadm", "kubelet", "refit"].iter().any(|it| name.starts_with(it))
    })
}

/// Whether a program has found the label out from the machine. People's tools, such as Terraform,
/// have many names, so only what is surely such a program counts.
fn is_discovered(node: &Node, label: &str) -> bool {
    managers(node, label).any(|name| match name {
        "kubelet" => {
            label.starts_with("topology.") && !label.starts_with("topology.kubernetes.io/")
        }
        _ => {
            ["controller-manager", "kube-vip", "nfd", "operator"].iter().any(|it| name.contains(it))
        }
    })
}

fn managers<'a>(node: &'a Node, label: &str) -> impl Iterator<Item = &'a str> {
    let field = format!("f:{label}");
    (node.metadata.managed_fields.iter())
        .filter(move |entry| entry.fields_v1["f:metadata"]["f:labels"].get(&field).is_some())
        .map(|entry| entry.manager.as_str())
}

impl Marks {
    pub fn of(node: &Node) -> Self {
        let mut marks =
            Self { labels: node.metadata.labels.clone(), taints: node.spec.taints.clone() };
        marks.labels.retain(|key, _| is_lasting(key) && !is_a_controllers(node, key));
        // Putting back a NoExecute taint would evict pods, whatever their budgets say.
        marks.taints.retain(|taint| is_lasting(&taint.key) && taint.effect != "NoExecute");
        marks
    }

    /// Those that another machine should have in the node's place.
    pub fn for_replacement(node: &Node) -> Self {
        let is_custom =
            |key: &str| is_lasting(key) && !OF_THE_MACHINE.iter().any(|it| key.starts_with(it));
        let (mut labels, mut taints) = (node.metadata.labels.clone(), node.spec.taints.clone());
        labels.retain(|key, _| is_custom(key) && !is_discovered(node, key));
        taints.retain(|taint| is_custom(&taint.key));
        taints.iter_mut().for_each(|taint| taint.time_added = None);
        Self { labels, taints }
    }

    pub fn taints(&self) -> &[Taint] {
        &self.taints
    }

    /// Adds those of `earlier` whose keys are free.
    pub fn or(mut self, earlier: &Self) -> Self {
        let mut holder = Node::default();
        (holder.metadata.labels, holder.spec.taints) = (self.labels.clone(), self.taints.clone());
        let missing = earlier.lost_from(&holder);
        self.labels.extend(missing.labels);
        self.taints.extend(missing.taints);
        self
    }

    /// Those that the node no longer has. A changed value was meant, and stays.
    pub fn lost_from(&self, node: &Node) -> Self {
        let mut lost = self.clone();
        lost.labels.retain(|key, _| !node.metadata.labels.contains_key(key));
        lost.taints.retain(|taint| {
            !node
                .spec
                .taints
                .iter()
                .any(|kept| kept.key == taint.key && kept.effect == taint.effect)
        });
        lost
    }

    pub fn names(&self) -> Vec<String> {
        let labels = self.labels.iter().map(|(key, value)| format!("label {key}={value}"));
        let taints =
            self.taints.iter().map(|t| format!("taint {}={}:{}", t.key, t.value, t.effect));
        labels.chain(taints).collect()
    }

    /// The merge patch that adds these to the node, unless there are none.
    pub fn patch(&self, node: &Node) -> Option<Value> {
        let taints = [node.spec.taints.as_slice(), &self.taints].concat();
        (*self != Self::default())
            .then(|| json!({"metadata": {"labels": self.labels}, "spec": {"taints": taints}}))
    }
}

#[cfg(test)]
mod tests {
    use super::super::objects::saved;
    use super::*;

    #[test]
    fn restores_what_is_gone_and_no_more() {
        let before = Marks::of(&saved(json!({
            "metadata": {
                "labels": {"node-role.kubernetes.io/master": "", "rack": "1", "kube-vip.io/has-ip": ""},
                "managedFields": [{
                    "manager": "kube-vip",
                    "fieldsV1": {"f:metadata": {"f:labels": {"f:kube-vip.io/has-ip": {}}}},
                }],
            },
            "spec": {"taints": [
                {"key": "ebs.csi.aws.com/agent-not-ready", "effect": "NoExecute"},
                {"key": "gpu", "value": "yes", "effect": "NoSchedule"},
                {"key": "node.kubernetes.io/disk-pressure", "effect": "NoSchedule"},
            ]},
        })));
        let after: Node = saved(json!({
            "metadata": {"labels": {"rack": "2"}},
            "spec": {"taints": [{"key": "new", "effect": "NoExecute"}]},
        }));
        let lost = before.lost_from(&after);
        assert_eq!(
            lost.names(),
            ["label node-role.kubernetes.io/master=", "taint gpu=yes:NoSchedule"]
        );
        assert_eq!(lost.patch(&after).unwrap()["spec"]["taints"][0]["key"], "new");
        assert_eq!(Marks::of(&after).lost_from(&after).patch(&after), None);
    }
}
