//! What each node runs, and whether an earlier run left it half upgraded.

use std::collections::HashMap;

use super::UpgradeRecord;
use crate::control_plane::COMPONENTS;
use crate::cordon::{Cordon, UPGRADE};
use crate::objects::Pod;
use crate::{Api, Cluster, KubeError, Version};

#[derive(Clone, Debug)]
pub struct NodeState {
    /// The host's name in the inventory.
    pub name: String,
    /// The name of its Node object.
    pub node: String,
    pub zone: String,
    pub kubelet: Version,
    /// The oldest and the newest of a control plane's components.
    pub components: Option<(Version, Version)>,
    /// This run may change it.
    pub is_chosen: bool,
    /// An earlier run began on it and did not finish.
    pub is_interrupted: bool,
    /// That run left it cordoned.
    pub is_cordoned: bool,
    /// That run may have left something down on it, so it is repaired before health is required.
    pub is_damaged: bool,
}

impl NodeState {
    pub fn of_all(
        api: Api<'_>,
        cluster: &Cluster,
        chosen: &[String],
        record: Option<&UpgradeRecord>,
    ) -> Result<Vec<Self>, KubeError> {
        let (nodes, pods) = (api.nodes()?, api.control_plane_pods()?);
        let nodes: HashMap<_, _> = nodes.iter().map(|node| (node.name(), node)).collect();
        (cluster.members.iter())
            .map(|member| {
                let node = (nodes.get(member.node.as_str()))
                    .ok_or_else(|| KubeError::UnknownNode(member.node.clone()))?;
                let kubelet = node.kubelet().ok_or_else(|| {
                    let what = format!("the kubelet version of {}", member.node);
                    KubeError::unreadable(what, &node.status.node_info.kubelet_version)
                })?;
                let running = (pods.iter())
                    .filter(|pod| pod.spec.node_name == member.node)
                    .filter(|pod| COMPONENTS.contains(&pod.component()))
                    .filter_map(Pod::version);
                let components = running.clone().min().zip(running.max());
                let is_cordoned = Cordon::of(node).is_ours(Some(UPGRADE));
                let progress = record.and_then(|record| record.unfinished.get(&member.node));
                Ok(Self {
                    is_damaged: is_cordoned
                        || progress.is_some_and(|progress| {
                            !node.is_ready() || progress.may_have_damaged(member.is_control_plane)
                        }),
                    is_cordoned,
                    name: member.machine.name.clone(),
                    node: member.node.clone(),
                    zone: node.zone().to_owned(),
                    kubelet,
                    components: member
                        .is_control_plane
                        .then(|| components.unwrap_or((kubelet, kubelet))),
                    is_chosen: chosen.contains(&member.machine.name),
                    is_interrupted: is_cordoned || progress.is_some(),
                })
            })
            .collect()
    }

    pub fn is_control_plane(&self) -> bool {
        self.components.is_some()
    }

    /// The oldest version that runs on the node.
    pub fn version(&self) -> Version {
        self.components.map_or(self.kubelet, |(oldest, _)| oldest.min(self.kubelet))
    }

    pub fn needs(&self, hop: Version) -> bool {
        self.is_interrupted || self.version() < hop
    }

    /// Notes that the node has finished the hop.
    pub fn reach(&mut self, hop: Version) {
        self.kubelet = self.kubelet.max(hop);
        self.components = self.components.map(|(old, new)| (old.max(hop), new.max(hop)));
        (self.is_interrupted, self.is_cordoned, self.is_damaged) = (false, false, false);
    }
}

/// The oldest and the newest version among all control planes.
pub fn control_plane_span(nodes: &[NodeState]) -> Option<(Version, Version)> {
    (nodes.iter().filter_map(|node| node.components))
        .reduce(|all, one| (all.0.min(one.0), all.1.max(one.1)))
}

/// `cp1=1.33.4 w1=1.32.3@zone`. A name that begins with `cp` is a control plane; before it, `-`
/// means not chosen, `!` interrupted, and `!!` left cordoned too.
#[cfg(test)]
pub(super) fn sketch(text: &str) -> Vec<NodeState> {
    let node = |word: &str| {
        let (flagged, rest) = word.split_once('=').unwrap();
        let (version, zone) = rest.split_once('@').unwrap_or((rest, ""));
        let (name, kubelet) = (flagged.trim_start_matches(['-', '!']), version.parse().unwrap());
        NodeState {
            name: name.into(),
            node: name.into(),
            zone: zone.into(),
            kubelet,
            components: name.starts_with("cp").then_some((kubelet, kubelet)),
            is_chosen: !flagged.contains('-'),
            is_interrupted: flagged.contains('!'),
            is_cordoned: flagged.contains("!!"),
            is_damaged: flagged.contains("!!"),
        }
    };
    text.split_whitespace().map(node).collect()
}
