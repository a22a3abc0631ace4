//! The places where an upgrade can be held, and what lets it go on.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use refit_value::source::did_you_mean;
use serde::{Deserialize, Serialize};

use super::{HopPlan, Step, Upgrade};
use crate::version::VersionError;
use crate::{Api, KubeError, Version};

pub const APPROVAL_VARIABLE: &str = "upgrade_approve";

#[derive(Debug, thiserror::Error)]
pub enum GateError {
    #[error("`{name}` is not a gate; {hint}")]
    Unknown { name: String, hint: String },
    #[error("`{0}` does not name a gate and its hop, as after_control_plane@1.33.4 does")]
    NoHop(String),
    #[error(transparent)]
    Hop(#[from] VersionError),
}

/// In the order in which a hop comes to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    AfterControlPlane,
    AfterFirstWorker,
}

impl Gate {
    pub const ALL: [Self; 2] = [Self::AfterControlPlane, Self::AfterFirstWorker];

    pub fn name(self) -> &'static str {
        match self {
            Self::AfterControlPlane => "after_control_plane",
            Self::AfterFirstWorker => "after_first_worker",
        }
    }

    pub fn place(self) -> &'static str {
        match self {
            Self::AfterControlPlane => "after the control planes",
            Self::AfterFirstWorker => "after the first worker",
        }
    }
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Gate {
    type Err = GateError;

    fn from_str(name: &str) -> Result<Self, GateError> {
        Self::ALL.into_iter().find(|gate| gate.name() == name).ok_or_else(|| {
            let names = Self::ALL.map(Self::name);
            let hint = did_you_mean(name, names)
                .unwrap_or_else(|| format!("the gates are {}", names.join(" and ")));
            GateError::Unknown { name: name.to_owned(), hint }
        })
    }
}

/// One gate of one hop. An approval names it as `after_control_plane@1.33.4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct HopGate {
    pub gate: Gate,
    pub hop: Version,
}

impl HopGate {
    pub fn describe(self) -> String {
        format!("the gate {} of {}", self.gate.place(), self.hop)
    }

    /// What opens it, when given with `-e`.
    pub fn approval(self) -> String {
        format!("{APPROVAL_VARIABLE}={self}")
    }
}

impl fmt::Display for HopGate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.gate, self.hop)
    }
}

impl FromStr for HopGate {
    type Err = GateError;

    fn from_str(text: &str) -> Result<Self, GateError> {
        let (gate, hop) = text.split_once('@').ok_or_else(|| GateError::NoHop(text.to_owned()))?;
        Ok(Self { gate: gate.parse()?, hop: hop.parse()? })
    }
}

/// What a gate waits for.
#[derive(Clone, Debug)]
pub enum Opener {
    Person,
    /// A line for the jump host's shell, which is tried until `timeout` has passed.
    Command {
        line: String,
        timeout: Duration,
    },
}

/// Completes "holds until".
impl fmt::Display for Opener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Person => f.write_str("a person approves"),
            Self::Command { line, .. } => write!(f, "`{}` succeeds", line.trim()),
        }
    }
}

/// What one run was told about gates.
#[derive(Clone, Debug, Default)]
pub struct Gates {
    pub openers: BTreeMap<Gate, Opener>,
    pub approvals: BTreeSet<HopGate>,
}

impl Gates {
    /// A gate that only an earlier run was given waits for a person. No command is taken from the
    /// record, because whoever can write a ConfigMap could then run it on the jump host.
    pub fn opener(&self, gate: Gate) -> &Opener {
        self.openers.get(&gate).unwrap_or(&Opener::Person)
    }

    pub fn is_approved(&self, gate: HopGate) -> bool {
        self.approvals.contains(&gate)
    }
}

impl Upgrade {
    /// Whether this run has yet to pass the gate.
    pub fn is_gate_due(&self, gate: HopGate) -> bool {
        self.plan.iter().flat_map(HopPlan::gates).any(|it| it == gate)
            && !self.record.has_passed(gate)
    }

    /// Records that the upgrade stands at a gate of the hop under way, if that gate is due.
    pub fn reach_gate(&mut self, api: Api<'_>, gate: Gate) -> Result<Option<HopGate>, KubeError> {
        let gate = HopGate { gate, hop: self.current_hop()? };
        if !self.is_gate_due(gate) {
            return Ok(None);
        }
        self.record.held_at = Some(gate);
        self.record.save(api).map(|()| Some(gate))
    }

    pub fn pass_gate(&mut self, api: Api<'_>, gate: HopGate) -> Result<(), KubeError> {
        self.record.held_at = None;
        self.finish_step(api, None, Step::Gate(gate.gate))
    }

    /// Keeps a node behind its gates also in a playbook that lacks their tasks.
    pub(super) fn require_gates_passed(&mut self, node: &str) -> Result<(), KubeError> {
        let host = self.state_of(node)?.name.clone();
        let Some((current, earlier)) = self.plan[..self.hops_begun].split_last() else {
            return Ok(());
        };
        let holds_it = |it: &HopGate| {
            current.batches_behind(it.gate).iter().any(|batch| batch.contains(&host))
        };
        let closed = (earlier.iter().flat_map(HopPlan::gates))
            .chain(current.gates().filter(holds_it))
            .filter(|gate| !self.record.has_passed(*gate))
            .map(|gate| format!("no task of refit.k8s.gate has passed {}", gate.describe()));
        KubeError::unless_blocked(format!("{host} may not be begun"), closed.collect())
    }
}
