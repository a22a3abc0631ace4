//! The steps whose end an upgrade records, so that a re-run does not repeat them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Gate;
use crate::Version;

/// The record and the module `refit.k8s.checkpoint` know a step by its name, which is its `Display`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Step {
    /// The user's hook.
    BeforeHop,
    /// The hop's first control plane has been started. It tells a re-run that finds every control
    /// plane upgraded that [`Self::AfterControlPlane`] is still to come.
    ControlPlaneBegun,
    /// The user's hook.
    BeforeNode,
    /// `kubeadm upgrade` for a minor version that a lagging worker has missed.
    CatchUp(Version),
    /// `kubeadm upgrade` for the hop, and the checks that follow it.
    Kubeadm,
    /// The user's hook.
    AfterNode,
    /// The user's hook.
    AfterControlPlane,
    /// A worker has finished the hop, so the gate after the first worker has been reached. The
    /// versions cannot tell that, since a new Node may have joined at the hop's version.
    FirstWorker,
    /// The gate has been passed.
    Gate(Gate),
    /// The user's hook.
    AfterHop,
    /// A checkpoint in the user's own tasks.
    Custom(String),
}

impl Step {
    /// The hooks that run once a hop, and not on each node.
    pub const HOP_HOOKS: [Self; 3] = [Self::BeforeHop, Self::AfterControlPlane, Self::AfterHop];
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BeforeHop => "before_hop",
            Self::ControlPlaneBegun => "control_plane_begun",
            Self::BeforeNode => "before_node",
            Self::CatchUp(release) => return write!(f, "kubeadm {release}"),
            Self::Kubeadm => "kubeadm",
            Self::AfterNode => "after_node",
            Self::AfterControlPlane => "after_control_plane",
            Self::FirstWorker => "first_worker_finished",
            Self::Gate(gate) => return write!(f, "gate {gate}"),
            Self::AfterHop => "after_hop",
            Self::Custom(name) => name,
        })
    }
}

impl From<String> for Step {
    fn from(name: String) -> Self {
        let others = [
            Self::ControlPlaneBegun,
            Self::BeforeNode,
            Self::Kubeadm,
            Self::AfterNode,
            Self::FirstWorker,
        ];
        let release = name.rsplit_once(' ').and_then(|(_, last_word)| last_word.parse().ok());
        (Self::HOP_HOOKS.into_iter().chain(others).chain(release.map(Self::CatchUp)))
            .chain(Gate::ALL.map(Self::Gate))
            .find(|step| step.to_string() == name)
            .unwrap_or(Self::Custom(name))
    }
}

impl From<Step> for String {
    fn from(step: Step) -> Self {
        step.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_in_stored_records_are_read_and_written_unchanged() {
        for (name, step) in [
            ("before_hop", Step::BeforeHop),
            ("control_plane_begun", Step::ControlPlaneBegun),
            ("before_node", Step::BeforeNode),
            ("kubeadm 1.33.4", Step::CatchUp("1.33.4".parse().unwrap())),
            ("kubeadm", Step::Kubeadm),
            ("after_node", Step::AfterNode),
            ("after_control_plane", Step::AfterControlPlane),
            ("first_worker_finished", Step::FirstWorker),
            ("gate after_first_worker", Step::Gate(Gate::AfterFirstWorker)),
            ("after_hop", Step::AfterHop),
            ("cni 1.2.3", Step::Custom("cni 1.2.3".into())),
        ] {
            assert_eq!(serde_json::to_value(&step).unwrap(), name);
            assert_eq!(serde_json::from_value::<Step>(name.into()).unwrap(), step);
        }
    }
}
