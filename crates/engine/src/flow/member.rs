//! A host's place in one batch of a play.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use refit_playbook::{Action, Task};
use refit_value::Value;

use super::open_blocks::OpenBlock;
use crate::replay::Hindsight;
use crate::variables::HostState;

pub struct Member {
    pub host: Arc<HostState>,
    pub state: Mutex<MemberState>,
}

#[derive(Default)]
pub struct MemberState {
    pub standing: Standing,
    /// What it has notified, and the handlers that those names have been matched to.
    pub notified: Vec<String>,
    pub due_handlers: BTreeSet<usize>,
    /// The positions in the journal of its latest task, and of its latest notification of each name.
    pub position: u64,
    pub notified_at: HashMap<String, u64>,
    pub hindsight: Hindsight,
    /// The identities of the roles in which it has run a task, and of those that it has finished.
    pub roles_begun: HashSet<Value>,
    pub roles_done: HashSet<Value>,
    pub setback: Option<Setback>,
    /// The blocks with a `rescue` or an `always` that it is in, from the outermost.
    pub blocks: Vec<OpenBlock>,
    /// Whether it has failed the body of any block since it entered the outermost.
    pub has_unwound: bool,
}

/// A host's latest failure.
#[derive(Clone, Copy)]
pub struct Setback {
    /// Which of the host's tasks it came with.
    pub ordinal: u64,
    /// Another host's failure took this one along.
    pub is_innocent: bool,
    /// The task was a `fail`, which in a `rescue` only passes the first failure on.
    pub is_deliberate: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Standing {
    #[default]
    Active,
    /// It skips to the nearest `rescue` or `always`.
    Failed,
    /// It skips the rest of its role.
    LeavingRole,
    /// It is unreachable, or has met `end_host`.
    Gone,
}

impl Member {
    pub fn new(host: &Arc<HostState>) -> Self {
        Self { host: Arc::clone(host), state: Mutex::default() }
    }

    pub fn standing(&self) -> Standing {
        self.state.lock().standing
    }

    pub fn hindsight(&self) -> Hindsight {
        self.state.lock().hindsight.clone()
    }

    pub fn fail(&self, task: &Task, is_innocent: bool) {
        let ordinal = self.host.progress.lock().tasks_begun;
        let is_deliberate = matches!(&task.action, Action::Module(name) if name.as_str() == Some("ansible.builtin.fail"));
        let mut state = self.state.lock();
        state.standing = Standing::Failed;
        state.setback = Some(Setback { ordinal, is_innocent, is_deliberate });
    }

    pub fn stand(&self, standing: Standing) {
        self.state.lock().standing = standing;
    }
}

/// The members that have a given standing.
pub fn standing<'a>(members: &[&'a Member], wanted: Standing) -> Vec<&'a Member> {
    members.iter().copied().filter(|member| member.standing() == wanted).collect()
}
