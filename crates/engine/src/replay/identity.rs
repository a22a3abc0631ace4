//! A task as it is written, in a form that tells whether it has been edited.

use refit_playbook::{Action, Condition, Keyword, Task};
use refit_value::Value;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The keywords that bear on what a task did to a host. The rest only steer the run.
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
    /// Such a task leaves no trace outside the run, so it can be done again at no risk.
    pub only_computes: bool,
    digests: Digests,
}

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Digests {
    arguments: u64,
    repeat: u64,
    conditions: u64,
    keywords: u64,
}

impl Identity {
    pub fn of(task: &Task, only_computes: bool) -> Self {
        let list = |values: &[Value]| values.iter().collect::<Value>();
        let clauses = |all: &[Condition]| all.iter().map(|it| &it.value).collect::<Value>();
        let action = match &task.action {
            Action::Module(name) => name.clone(),
            Action::Include(include) => format!("{:?}", include.kind).into(),
            Action::Meta(meta) => format!("{meta:?}").into(),
        };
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

    /// Whether `other` is surely this task, edited or renamed at most.
    pub fn is_same_task(&self, other: &Self) -> bool {
        let is_alike = self.is_named || self.digests.arguments == other.digests.arguments;
        self.digests == other.digests || (self.label == other.label && is_alike)
    }

    /// The part in which `other` differs. Of a task that was ruled out, only what did that counts.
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

/// The same in every process, wherever the values are written.
pub fn digest(values: &[Value]) -> u64 {
    let mut bytes = Vec::new();
    values.iter().for_each(|value| spell(value, &mut bytes));
    digest_bytes(&bytes)
}

pub fn digest_bytes(bytes: &[u8]) -> u64 {
    first_bytes(&Sha256::digest(bytes))
}

pub fn first_bytes(hash: &[u8]) -> u64 {
    hash.first_chunk().copied().map_or(0, u64::from_le_bytes)
}

fn spell(value: &Value, out: &mut Vec<u8>) {
    let mut put = |tag: u8, length: usize, bytes: &[u8]| {
        out.push(tag);
        out.extend_from_slice(&(length as u64).to_le_bytes());
        out.extend_from_slice(bytes);
    };
    match value {
        Value::Str(text) => put(b's', text.len(), text.as_bytes()),
        Value::Template(it) | Value::Vault(it) => put(b't', it.text.len(), it.text.as_bytes()),
        Value::Int(number) => put(b'i', 0, &number.to_le_bytes()),
        Value::List(items) => {
            put(b'l', items.len(), &[]);
            items.iter().for_each(|item| spell(item, out));
        }
        Value::Map(map) => {
            put(b'm', map.len(), &[]);
            map.iter().flat_map(|(key, value)| [key, value]).for_each(|part| spell(part, out));
        }
        other => put(b'o', 0, other.repr().as_bytes()),
    }
}
