use std::io;
use std::path::PathBuf;

use refit_host::HostError;

use super::upgrade::PlanError;

#[derive(Debug, thiserror::Error)]
pub enum KubeError {
    #[error(transparent)]
    Host(#[from] HostError),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error("the API server refused: {message}")]
    Refused { reason: Refusal, message: String },
    #[error("no control plane answers{}", bullets(.0))]
    Unavailable(Vec<String>),
    #[error("the API server does not accept kubectl's credentials{}\n{}", bullets(.0), LOGIN_ADVICE)]
    Unauthorized(Vec<String>),
    #[error("cannot make sense of {what}: {reason}")]
    Unreadable { what: String, reason: String },
    #[error("`{command}` failed: {output}")]
    Command { command: String, output: String },
    #[error("{}: {source}", path.display())]
    Local { path: PathBuf, source: io::Error },
    #[error("{file} cannot be used: {reason}")]
    Backup { file: String, reason: String },
    #[error("gave up after {seconds} s of waiting for {what}{}", bullets(.missing))]
    GaveUp { what: String, seconds: u64, missing: Vec<String> },
    #[error("the inventory does not match the cluster{}", bullets(.0))]
    Mismatch(Vec<String>),
    #[error("`{0}` is not a node of the cluster")]
    UnknownNode(String),
    #[error(
        "Another run holds the Lease kube-system/refit-upgrade: {0}. Wait for it to end, or \
         release it with `kubectl -n kube-system delete lease refit-upgrade`"
    )]
    LeaseHeld(String),
    #[error("the Lease kube-system/refit-upgrade was lost ({0}), so no new step starts")]
    LeaseLost(String),
    #[error("the cluster holds no record of an upgrade; the role upgrade_plan writes it")]
    NoRecord,
    #[error("the cluster is not healthy{}\n{}", bullets(.0), HEALTH_ADVICE)]
    Unhealthy(Vec<String>),
    #[error("{what}{}", bullets(.causes))]
    Blocked { what: String, causes: Vec<String> },
    #[error("the run was stopped")]
    Stopped,
}

const LOGIN_ADVICE: &str = "If the certificate has expired, run `kubeadm certs renew admin.conf` \
                            there; or name another file in `kubernetes_kubeconfig`.";

const HEALTH_ADVICE: &str = "Repair these, leave them out with `health_ignore`, or tolerate what \
                             is already unhealthy with `health_gate: relaxed`.";

/// An answer of the API server that asking again would not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NotFound,
    /// The object exists already, or has changed since it was read.
    Conflict,
    /// By an admission webhook or policy.
    Denied,
    /// An eviction, by a disruption budget.
    Budget,
    /// The next page of a list that was begun too long ago.
    Expired,
    Other,
}

impl KubeError {
    pub fn refusal(&self) -> Option<Refusal> {
        match self {
            Self::Refused { reason, .. } => Some(*reason),
            _ => None,
        }
    }

    pub(super) fn unreadable(what: impl Into<String>, reason: impl ToString) -> Self {
        Self::Unreadable { what: what.into(), reason: reason.to_string() }
    }

    /// Fails with the causes, if there are any.
    pub fn unless_blocked(what: impl Into<String>, causes: Vec<String>) -> Result<(), Self> {
        if causes.is_empty() { Ok(()) } else { Err(Self::Blocked { what: what.into(), causes }) }
    }
}

fn bullets(lines: &[String]) -> String {
    format!(":\n- {}", lines.join("\n- "))
}
