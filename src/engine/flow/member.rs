//! A host's place in one batch of a play.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::engine::variables::HostState;
use crate::value::Value;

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
    /// The identities of the roles in which it has run a task, and of those that it has finished.
    pub roles_begun: HashSet<Value>,
    pub roles_done: HashSet<Value>,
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

    pub fn stand(&self, standing: Standing) {
        self.state.lock().standing = standing;
    }
}

/// The members that have a given standing.
pub fn standing<'a>(members: &[&'a Member], wanted: Standing) -> Vec<&'a Member> {
    members.iter().copied().filter(|member| member.standing() == wanted).collect()
}
