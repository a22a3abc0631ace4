//! The versions on the way to the target, and the rules of version skew.

use std::collections::BTreeSet;

use super::node_state::{NodeState, control_plane_span};
use crate::Version;

pub const LARGEST_KUBELET_LAG: u32 = 3;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlanError {
    #[error("the cluster has no control plane")]
    NoControlPlane,
    #[error(
        "{node} runs {running} already; refit does not downgrade, so {target} is refused. rollback_workers takes workers back"
    )]
    Downgrade { node: String, running: Version, target: Version },
    #[error("there is no way from {from} to {target}, which is another major version")]
    OtherMajor { from: Version, target: Version },
    #[error(
        "kubernetes_upgrade_path must rise, and end at or before {target}; {entry} is out of place"
    )]
    DisorderedPath { entry: Version, target: Version },
    #[error("kubernetes_upgrade_path skips {0}, and no minor version can be skipped")]
    SkippedMinor(String),
    #[error("no release of {} is on offer; name the hops in kubernetes_upgrade_path", .0.join(" or "))]
    NotOnOffer(Vec<String>),
    #[error(
        "version skew: {node} would run {hop} while control plane {behind} runs {running}; upgrade {behind} first"
    )]
    ControlPlaneBehind { node: String, hop: Version, behind: String, running: Version },
    #[error(
        "version skew: the kubelet of {node} ({kubelet}) may be at most {LARGEST_KUBELET_LAG} minor versions behind a control plane at {hop}; upgrade {node} first"
    )]
    KubeletBehind { node: String, kubelet: Version, hop: Version },
}

pub struct Route<'a> {
    pub target: Version,
    /// The user's own hops.
    pub path: &'a [Version],
    /// The hops of the upgrade that is being finished.
    pub recorded: &'a [Version],
    pub on_offer: &'a [Version],
}

impl Route<'_> {
    /// The releases that lagging workers catch up through, and the hops.
    pub fn plan(&self, nodes: &[NodeState]) -> Result<(Vec<Version>, Vec<Version>), PlanError> {
        match (self.catch_up(nodes), self.hops(nodes)) {
            (Err(PlanError::NotOnOffer(below)), Err(PlanError::NotOnOffer(above))) => {
                Err(PlanError::NotOnOffer([below, above].concat()))
            }
            (catch_up, hops) => hops.and_then(|hops| Ok((catch_up?, hops))),
        }
    }

    /// A release of each minor version between the oldest chosen worker and the control plane.
    /// None can be skipped, because kubeadm migrates a node's files only from the previous one.
    fn catch_up(&self, nodes: &[NodeState]) -> Result<Vec<Version>, PlanError> {
        let (_, newest) = control_plane_span(nodes).ok_or(PlanError::NoControlPlane)?;
        let workers = nodes.iter().filter(|node| node.is_chosen && !node.is_control_plane());
        let oldest = workers.map(|node| node.kubelet.minor).min().unwrap_or(newest.minor);
        let (mut found, mut missing) = (Vec::new(), Vec::new());
        for minor in oldest + 1..newest.minor {
            let of_minor =
                |all: &[Version]| all.iter().filter(|it| it.minor == minor).max().copied();
            match [self.path, self.recorded, self.on_offer].into_iter().find_map(of_minor) {
                Some(release) => found.push(release),
                None => missing.push(Version { minor, ..newest }.series()),
            }
        }
        if missing.is_empty() { Ok(found) } else { Err(PlanError::NotOnOffer(missing)) }
    }

    /// One hop for each minor version, from the one that the control plane has reached.
    fn hops(&self, nodes: &[NodeState]) -> Result<Vec<Version>, PlanError> {
        let target = self.target;
        let (oldest, newest) = control_plane_span(nodes).ok_or(PlanError::NoControlPlane)?;
        self.check(nodes, oldest)?;

        // If the target or the path has changed, only the recorded hops that were begun are kept.
        let is_same_way = self.path.is_empty() && self.recorded.last() == Some(&target);
        let recorded = self.recorded.iter().filter(|hop| is_same_way || **hop <= newest);
        let mut hops: BTreeSet<_> = recorded.chain(self.path).chain([&target]).copied().collect();
        hops.retain(|hop| *hop >= newest);

        // kubeadm moves a node by one minor at a time, so stragglers catch up first.
        let lags = |node: &NodeState| node.is_chosen && node.version().minor < newest.minor;
        if (oldest.minor < newest.minor || nodes.iter().any(lags))
            && hops.iter().all(|hop| hop.minor != newest.minor)
        {
            hops.insert(newest);
        }

        let mut missing = Vec::new();
        for minor in newest.minor + 1..target.minor {
            let is_of_minor =
                |version: &&Version| (version.major, version.minor) == (target.major, minor);
            let series = Version { minor, ..target }.series();
            if hops.iter().any(|hop| is_of_minor(&hop)) {
                continue;
            }
            if !self.path.is_empty() {
                return Err(PlanError::SkippedMinor(series));
            }
            match self.on_offer.iter().filter(is_of_minor).max() {
                Some(patch) => hops.extend([patch]),
                None => missing.push(series),
            }
        }
        if missing.is_empty() {
            Ok(hops.into_iter().collect())
        } else {
            Err(PlanError::NotOnOffer(missing))
        }
    }

    fn check(&self, nodes: &[NodeState], from: Version) -> Result<(), PlanError> {
        let target = self.target;
        if from.major != target.major {
            return Err(PlanError::OtherMajor { from, target });
        }
        for node in nodes {
            let running = node.components.map_or(node.kubelet, |(_, new)| new.max(node.kubelet));
            if running > target {
                return Err(PlanError::Downgrade { node: node.name.clone(), running, target });
            }
        }
        let falling = self.path.iter().zip(self.path.iter().skip(1)).find(|(a, b)| a >= b);
        match self.path.iter().find(|entry| **entry > target).or(falling.map(|(_, entry)| entry)) {
            Some(&entry) => Err(PlanError::DisorderedPath { entry, target }),
            None => Ok(()),
        }
    }
}

/// Refuses a hop of the chosen nodes that would break the skew policy.
pub fn check_skew(nodes: &[NodeState], hop: Version) -> Result<(), PlanError> {
    for moved in nodes.iter().filter(|node| node.is_chosen && node.needs(hop)) {
        for other in nodes {
            if moved.is_control_plane() && other.kubelet.minor + LARGEST_KUBELET_LAG < hop.minor {
                let (node, kubelet) = (other.name.clone(), other.kubelet);
                return Err(PlanError::KubeletBehind { node, kubelet, hop });
            }
            let Some((running, _)) = other.components.filter(|_| !other.is_chosen) else {
                continue;
            };
            let is_behind = if moved.is_control_plane() {
                running.minor + 1 < hop.minor
            } else {
                running < hop
            };
            if is_behind {
                let (node, behind) = (moved.name.clone(), other.name.clone());
                return Err(PlanError::ControlPlaneBehind { node, hop, behind, running });
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::super::node_state::sketch;
    use super::*;

    fn versions(text: &str) -> Vec<Version> {
        text.split_whitespace().map(|word| word.parse().unwrap()).collect()
    }

    fn hops(nodes: &str, target: &str, path: &str, recorded: &str) -> String {
        let route = Route {
            target: target.parse().unwrap(),
            path: &versions(path),
            recorded: &versions(recorded),
            on_offer: &versions("1.33.2 1.33.10 1.34.3"),
        };
        let words = |(catch_up, hops): (Vec<Version>, Vec<Version>)| {
            let catch_up = catch_up.iter().map(|version| format!("({version})"));
            catch_up.chain(hops.iter().map(Version::to_string)).collect::<Vec<_>>().join(" ")
        };
        route.plan(&sketch(nodes)).map_or_else(|error| error.to_string(), words)
    }

    #[test]
    fn takes_the_newest_patch_unless_told_or_bound() {
        let old = "cp1=1.32.3 w1=1.32.3";
        assert_eq!(hops(old, "1.34.1", "", ""), "1.33.10 1.34.1");
        assert_eq!(hops(old, "1.32.9", "", ""), "1.32.9");
        assert_eq!(hops(old, "1.34.1", "1.31.1 1.32.9 1.33.2", ""), "1.32.9 1.33.2 1.34.1");
        assert_eq!(hops(old, "1.34.1", "", "1.33.4 1.34.1"), "1.33.4 1.34.1");
        assert_eq!(hops(old, "1.33.5", "", "1.33.4"), "1.33.5");
    }

    #[test]
    fn finishes_the_minor_that_was_begun() {
        assert_eq!(hops("cp1=1.33.4 cp2=1.32.3", "1.34.3", "", ""), "1.33.4 1.34.3");
        assert_eq!(hops("cp1=1.33.4 w1=1.32.3", "1.34.3", "", ""), "1.33.4 1.34.3");
        assert_eq!(hops("cp1=1.33.4 -w1=1.32.3", "1.34.3", "", ""), "1.34.3");
    }

    #[test]
    fn a_lagging_worker_goes_through_each_minor() {
        let lagging = "cp1=1.34.3 w1=1.32.3";
        assert_eq!(hops(lagging, "1.34.3", "", ""), "(1.33.10) 1.34.3");
        assert_eq!(hops(lagging, "1.34.3", "", "1.33.4 1.34.3"), "(1.33.4) 1.34.3");
        assert_eq!(hops(lagging, "1.34.3", "1.33.2", ""), "(1.33.2) 1.34.3");
        assert_eq!(hops("cp1=1.34.3 -w1=1.32.3", "1.34.3", "", ""), "1.34.3");
        assert!(hops("cp1=1.34.3 w1=1.31.0", "1.36.0", "", "").contains("of 1.32 or 1.35"));
    }

    #[test]
    fn refuses_what_cannot_be_done() {
        let old = "cp1=1.32.3";
        assert!(hops(old, "1.32.2", "", "").contains("does not downgrade"));
        assert!(hops(old, "1.35.0", "1.34.3", "").contains("skips 1.33"));
        assert!(hops(old, "1.35.0", "1.34.3 1.33.4", "").contains("1.33.4 is out of place"));
        assert!(hops(old, "1.36.0", "", "").contains("no release of 1.35"));
        assert!(hops(old, "2.0.0", "", "").contains("another major"));
    }

    #[test]
    fn guards_the_skew() {
        let check = |nodes, hop: &str| check_skew(&sketch(nodes), hop.parse().unwrap());
        assert_eq!(check("cp1=1.32.3 -cp2=1.32.3 -w1=1.30.0", "1.33.4"), Ok(()));
        for nodes in ["cp1=1.33.4 -cp2=1.32.3", "-cp1=1.33.4 w1=1.33.4"] {
            assert!(matches!(check(nodes, "1.34.3"), Err(PlanError::ControlPlaneBehind { .. })));
        }
        let lagging = check("cp1=1.33.4 -w1=1.30.0", "1.34.3");
        assert!(matches!(lagging, Err(PlanError::KubeletBehind { .. })));
    }
}
