//! A host that takes part in a batch.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use refit_playbook::Task;
use refit_value::Value;
use refit_value::source::Diagnostic;

use crate::resume::{FailedBy, HostJournal, Journal};
use crate::run::HostState;

pub struct Member {
    pub host: Arc<HostState>,
    pub journal: HostJournal,
    pub state: Mutex<MemberState>,
}

#[derive(Default)]
pub struct MemberState {
    pub status: MemberStatus,
    /// It has failed, and `clear_host_errors` has not run since. In an `always` it is active all
    /// the same.
    pub has_error: bool,
    /// The names that it has notified, and the indexes of the handlers that those have been matched
    /// to.
    pub notified: Vec<String>,
    pub due_handlers: BTreeSet<usize>,
    /// The identities of the roles in which it has run a task, and of those that it has finished.
    pub roles_begun: HashSet<Value>,
    pub roles_done: HashSet<Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MemberStatus {
    #[default]
    Active,
    /// It skips to the nearest `rescue` or `always`.
    Failed,
    /// It has run `end_role`, and skips the rest of the role.
    LeavingRole,
    /// It is unreachable, or has run `end_host`.
    Gone,
}

/// What the blocks around a task still have for a host that fails it. With neither, the host leaves
/// the play.
#[derive(Clone, Copy, Default)]
pub struct Enclosing {
    pub rescue: bool,
    pub always: bool,
}

impl Member {
    pub fn new(host: &Arc<HostState>, journal: &Arc<Journal>) -> Self {
        let journal = HostJournal::new(journal, &host.name);
        Self { host: Arc::clone(host), journal, state: Mutex::default() }
    }

    pub fn status(&self) -> MemberStatus {
        self.state.lock().status
    }

    pub fn set_status(&self, status: MemberStatus) {
        self.state.lock().status = status;
    }

    pub fn fail(&self, task: &Task, by: FailedBy, enclosing: Enclosing) -> Result<(), Diagnostic> {
        let mut state = self.state.lock();
        (state.status, state.has_error) = (MemberStatus::Failed, true);
        drop(state);
        self.journal.failed(task, by, enclosing.rescue)
    }
}

impl AsRef<HostJournal> for Member {
    fn as_ref(&self) -> &HostJournal {
        &self.journal
    }
}

pub fn with_status<'a>(members: &[&'a Member], wanted: MemberStatus) -> Vec<&'a Member> {
    members.iter().copied().filter(|member| member.status() == wanted).collect()
}
