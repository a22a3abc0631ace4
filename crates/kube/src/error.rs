use std::path::PathBuf;
use std::{fmt, io};

use refit_host::HostError;

use super::Version;
use super::cause::{self, Clue};
use super::upgrade::PlanError;

/// What can go wrong with a cluster or one of its machines.
///
/// Code that must tell causes apart matches on the variant. The strings are only for people.
#[derive(Debug, thiserror::Error)]
pub enum KubeError {
    #[error(transparent)]
    Host(#[from] HostError),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    Etcd(#[from] EtcdError),
    #[error("the API server refused: {message}")]
    Refused { reason: Refusal, message: String },
    #[error("no control plane answers{}", bullets(.0))]
    Unavailable(Vec<String>),
    #[error("the API server does not accept kubectl's credentials{}\n{}", bullets(.0), LOGIN_ADVICE)]
    Unauthorized(Vec<String>),
    #[error("cannot make sense of {what}: {reason}")]
    Unreadable { what: String, reason: String },
    /// A program on a node ran and exited with an error.
    #[error("`{command}` failed: {output}")]
    Command { command: String, output: String },
    #[error("kubeadm {kubeadm} refuses the patch {file}: {reason}")]
    Patch { kubeadm: Version, file: String, reason: String },
    /// The name means no backup, or several. `choices` are those that can be read, the newest first.
    #[error("{}", [std::slice::from_ref(what), found].concat().join("\n- "))]
    NoOneBackup { what: String, found: Vec<String>, choices: Vec<String> },
    /// A file on the jump host cannot be read or written.
    #[error("{}: {source}", path.display())]
    Local { path: PathBuf, source: io::Error },
    #[error("{file} cannot be used: {reason}")]
    Backup { file: String, reason: String },
    #[error(transparent)]
    GaveUp(#[from] Timeout),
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
    /// refit refuses to go on until the user has dealt with the causes.
    #[error("{what}{}", bullets(.causes))]
    Blocked { what: String, causes: Vec<String> },
    #[error("the run was stopped")]
    Stopped,
}

/// A wait that ran out of time.
#[derive(Debug, thiserror::Error)]
pub struct Timeout {
    pub what: String,
    pub seconds: u64,
    /// What the last check found missing.
    pub missing: Vec<String>,
    /// Why, as far as that is known.
    pub clues: Vec<Clue>,
}

impl fmt::Display for Timeout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_SHOWN: usize = 10;
        let Self { what, seconds, missing, clues } = self;
        let shown = at_most(MOST_SHOWN, missing);
        let gave = if cause::best(clues).is_some() { "Gave" } else { "gave" };
        let failed =
            format!("{gave} up after {seconds} s of waiting for {what}{}", bullets(&shown));
        f.write_str(&cause::account(&failed, clues))
    }
}

/// A request to etcd that failed on every route. It may succeed after an election or a restart.
#[derive(Debug, thiserror::Error)]
#[error("{summary}{}", bullets(.causes))]
pub struct EtcdError {
    pub summary: String,
    /// Why it failed through each control plane or member that was tried.
    pub causes: Vec<String>,
}

const LOGIN_ADVICE: &str = "If the certificate has expired, run the playbook \
                            renew_certificates; or name another file in `kubernetes_kubeconfig`.";

const HEALTH_ADVICE: &str = "Repair these, leave them out with `health_ignore`, or tolerate what \
                             is already unhealthy with `health_gate: relaxed`.";

/// An answer of the API server that asking again would not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NotFound,
    /// The object exists already, or has changed since it was read.
    Conflict,
    /// An admission webhook or policy denied the request.
    Denied,
    /// A PodDisruptionBudget does not allow the eviction.
    Budget,
    /// The `continue` token of a paged list has expired.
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

/// The first lines, and one that counts the others.
pub(crate) fn at_most(most: usize, lines: &[String]) -> Vec<String> {
    let (shown, others) = lines.split_at(most.min(lines.len()));
    let more = (!others.is_empty()).then(|| format!("and {} more", others.len()));
    shown.iter().cloned().chain(more).collect()
}

/// The first stays on the message's first line, which must stand alone.
fn bullets(lines: &[String]) -> String {
    format!(": {}", lines.join("\n- "))
}
