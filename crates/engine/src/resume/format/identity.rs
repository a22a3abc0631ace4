//! Identifies a task by how it is written, so that a resumed run can tell whether it was edited or
//! moved.

use refit_playbook::{Action, Condition, IncludeKind, Keyword, Meta, Task};
use refit_value::Value;
use serde::{Deserialize, Serialize};

use super::digest::digest;

/// The keywords that affect what a task does to a host. Editing any other does not outdate its
/// result.
const DECISIVE: [Keyword; 8] = [
    Keyword::Become,
    Keyword::BecomeUser,
    Keyword::CheckMode,
    Keyword::Connection,
    Keyword::DelegateFacts,
    Keyword::DelegateTo,
    Keyword::RemoteUser,
    Keyword::RunOnce,
];

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub label: String,
    is_named: bool,
    /// Such a task changes nothing outside the run, so it is safe to run again.
    pub only_computes: bool,
    digests: Digests,
}

/// Each is the [`digest`] of the listed values, in this order and not rendered.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Digests {
    /// The [`action_name`], the dict of arguments, and the list of templates that give more
    /// arguments.
    arguments: u64,
    /// The loop's source, its lookup or null, and its variable. Zero without a loop.
    repeat: u64,
    /// The lists `when`, `changed_when`, `failed_when` and `until`.
    conditions: u64,
    /// The list of the [`DECISIVE`] keywords, with null for one that is not set, and the list of
    /// `environment`s.
    keywords: u64,
}

impl Identity {
    pub fn of(task: &Task, only_computes: bool) -> Self {
        let list = |values: &[Value]| values.iter().collect::<Value>();
        let clauses = |all: &[Condition]| all.iter().map(|it| &it.value).collect::<Value>();
        let action = action_name(&task.action);
        let (arguments, keywords) = (&task.arguments, &task.keywords);
        let repeat = task.repeat.as_ref().map(|repeat| {
            [repeat.source.clone(), repeat.lookup.as_ref().into(), repeat.variable.clone()]
        });
        let conditions = [&keywords.when, &task.changed_when, &task.failed_when, &task.retry.until];
        let settings: [Value; 8] =
            DECISIVE.map(|keyword| keywords.get(keyword).next().cloned().into());
        let digests = Digests {
            arguments: digest(&[action, arguments.given.clone().into(), list(&arguments.computed)]),
            repeat: repeat.map_or(0, |parts| digest(&parts)),
            conditions: digest(&conditions.map(|all| clauses(all))),
            keywords: digest(&[list(&settings), list(&keywords.environment)]),
        };
        Self { label: task.label(), is_named: task.name.is_some(), only_computes, digests }
    }

    /// Whether `other` is this same task. It may have been renamed or edited, but not both.
    pub fn is_same_task(&self, other: &Self) -> bool {
        let is_alike = self.is_named || self.digests.arguments == other.digests.arguments;
        self.digests == other.digests || (self.label == other.label && is_alike)
    }

    /// Names the part in which `other` differs. If `when` skipped the task, only its loop and its
    /// conditions matter.
    pub fn edited_part(&self, other: &Self, was_ruled_out: bool) -> Option<&'static str> {
        let (old, new) = (&self.digests, &other.digests);
        let parts = [
            (!was_ruled_out && old.arguments != new.arguments, "its module or arguments"),
            (old.repeat != new.repeat, "its loop"),
            (old.conditions != new.conditions, "its conditions"),
            (!was_ruled_out && old.keywords != new.keywords, "its keywords"),
        ];
        parts.into_iter().find_map(|(differs, part)| differs.then_some(part))
    }
}

/// The names by which a digest has the actions that are not modules. Journals hold those digests,
/// so these must not change when a variant is renamed.
fn action_name(action: &Action) -> Value {
    match action {
        Action::Module(name) => name.clone(),
        Action::Include(include) => match include.kind {
            IncludeKind::Tasks => "Tasks".into(),
            IncludeKind::Role => "Role".into(),
        },
        Action::Meta(meta) => match meta {
            Meta::ClearFacts => "ClearFacts".into(),
            Meta::ClearHostErrors => "ClearHostErrors".into(),
            Meta::EndBatch => "EndBatch".into(),
            Meta::EndHost => "EndHost".into(),
            Meta::EndPlay => "EndPlay".into(),
            Meta::EndRole => "EndRole".into(),
            Meta::FlushHandlers => "FlushHandlers".into(),
            Meta::Noop => "Noop".into(),
            Meta::RefreshInventory => "RefreshInventory".into(),
            Meta::ResetConnection => "ResetConnection".into(),
        },
    }
}
