//! The keywords that pass from plays, roles, blocks and imports down to tasks.

use std::path::PathBuf;
use std::sync::Arc;

use refit_value::source::Position;
use refit_value::{Map, Value};

use super::{Bundled, Role};

/// A keyword whose innermost setting wins. Its value may be a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    AnyErrorsFatal,
    Become,
    BecomeExe,
    BecomeFlags,
    BecomeMethod,
    BecomeUser,
    CheckMode,
    Connection,
    DelegateFacts,
    DelegateTo,
    Diff,
    IgnoreErrors,
    IgnoreUnreachable,
    NoLog,
    Notify,
    Port,
    RemoteUser,
    RunOnce,
    Throttle,
    Timeout,
}

impl Keyword {
    pub(super) const NAMES: [(Self, &str); 20] = [
        (Self::AnyErrorsFatal, "any_errors_fatal"),
        (Self::Become, "become"),
        (Self::BecomeExe, "become_exe"),
        (Self::BecomeFlags, "become_flags"),
        (Self::BecomeMethod, "become_method"),
        (Self::BecomeUser, "become_user"),
        (Self::CheckMode, "check_mode"),
        (Self::Connection, "connection"),
        (Self::DelegateFacts, "delegate_facts"),
        (Self::DelegateTo, "delegate_to"),
        (Self::Diff, "diff"),
        (Self::IgnoreErrors, "ignore_errors"),
        (Self::IgnoreUnreachable, "ignore_unreachable"),
        (Self::NoLog, "no_log"),
        (Self::Notify, "notify"),
        (Self::Port, "port"),
        (Self::RemoteUser, "remote_user"),
        (Self::RunOnce, "run_once"),
        (Self::Throttle, "throttle"),
        (Self::Timeout, "timeout"),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }
}

/// One clause of `when`, `until`, `changed_when` or `failed_when`.
#[derive(Clone, Debug)]
pub struct Condition {
    pub value: Value,
    pub position: Position,
}

/// The keywords in effect at one place in a play. Lists run from the outermost setting to the innermost.
#[derive(Clone, Debug, Default)]
pub struct Keywords {
    pub settings: Vec<(Keyword, Value)>,
    pub when: Vec<Condition>,
    pub tags: Vec<Value>,
    pub environment: Vec<Value>,
    pub module_defaults: Vec<Value>,
    pub collections: Vec<String>,
    /// The `vars` of blocks, imports and the task.
    pub vars: Vec<Arc<Map>>,
    /// The `vars` and loop variables of includes, which outrank `set_fact`.
    pub include_params: Vec<Arc<Map>>,
    pub role: Option<Arc<Role>>,
    /// The outermost bundled playbook or role around it.
    pub bundled: Option<Arc<Bundled>>,
    pub included_from: Vec<Position>,
    /// How many blocks lie around it, counted through imports and includes.
    pub blocks: usize,
}

impl Keywords {
    /// Every setting of `keyword`, the innermost first.
    pub fn get(&self, keyword: Keyword) -> impl Iterator<Item = &Value> {
        self.settings.iter().rev().filter(move |(set, _)| *set == keyword).map(|(_, value)| value)
    }

    /// The folder of the current role, then those of the roles that led to it.
    pub(crate) fn role_folders(&self) -> Vec<PathBuf> {
        self.role.iter().flat_map(|role| role.lineage()).map(|role| role.path.clone()).collect()
    }
}
