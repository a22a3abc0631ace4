use std::path::PathBuf;
use std::sync::Arc;

use refit_value::source::Position;
use refit_value::{Map, Value};

use super::{Condition, Item, Keywords, Role, Task};

/// An entry of a playbook, with imports expanded.
#[derive(Debug)]
pub enum PlaybookEntry {
    Play(Arc<Play>),
    /// An import with `repeat_while`: its plays run again for as long as the conditions hold.
    Repeat {
        conditions: Vec<Condition>,
        entries: Vec<PlaybookEntry>,
    },
}

impl PlaybookEntry {
    pub fn plays<'a>(entries: &'a [Self]) -> Vec<&'a Arc<Play>> {
        let nested = |entry: &'a Self| match entry {
            Self::Play(play) => vec![play],
            Self::Repeat { entries, .. } => Self::plays(entries),
        };
        entries.iter().flat_map(nested).collect()
    }
}

#[derive(Debug)]
pub struct Play {
    pub position: Position,
    /// The folder of the file that holds the play.
    pub dir: PathBuf,
    pub name: Option<Value>,
    pub hosts: Value,
    pub keywords: Keywords,
    pub vars: Arc<Map>,
    pub vars_files: Vec<VarsFile>,
    pub prompts: Vec<Prompt>,
    pub strategy: Option<Strategy>,
    pub order: Option<Value>,
    pub serial: Option<Value>,
    pub max_fail_percentage: Option<Value>,
    pub force_handlers: Option<Value>,
    pub gather_facts: Option<Value>,
    pub gather_task: Arc<Task>,
    /// `pre_tasks`; roles and `tasks`; `post_tasks`. Handlers run after each.
    pub sections: [Vec<Item>; 3],
    pub handlers: Vec<Arc<Task>>,
    /// The roles that are listed or imported.
    pub roles: Vec<Arc<Role>>,
}

impl Play {
    /// The name that is shown before anything is rendered.
    pub fn label(&self) -> String {
        let hosts = || self.hosts.one_or_many().iter().map(Value::to_string).collect::<Vec<_>>();
        self.name.as_ref().map_or_else(|| hosts().join(","), Value::to_string)
    }

    /// The tasks that are known before the play runs, without the handlers.
    pub fn tasks(&self) -> impl Iterator<Item = &Arc<Task>> {
        self.sections.iter().flat_map(|section| Item::tasks(section))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// All hosts finish a task before any starts the next.
    Linear,
    /// Each host runs the play at its own pace.
    Free,
}

impl Strategy {
    pub fn named(name: &str) -> Option<Self> {
        match name.trim_start_matches("ansible.builtin.") {
            // Mitogen's strategies only change how tasks are sent.
            "linear" | "mitogen_linear" => Some(Self::Linear),
            "free" | "host_pinned" | "mitogen_free" | "mitogen_host_pinned" => Some(Self::Free),
            _ => None,
        }
    }
}

/// An entry of `vars_files`. The first of its names that exists is read.
#[derive(Debug)]
pub struct VarsFile {
    pub names: Value,
    pub position: Position,
}

/// An entry of `vars_prompt`.
#[derive(Debug)]
pub struct Prompt {
    pub position: Position,
    pub name: String,
    pub question: Option<Value>,
    pub default: Option<Value>,
    pub private: bool,
    pub confirm: bool,
    pub is_unsafe: bool,
    /// The scheme that hashes the answer, and its salt.
    pub encrypt: Option<Value>,
    pub salt: Option<Value>,
    pub salt_size: Option<Value>,
}
