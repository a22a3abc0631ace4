use std::path::{Path, PathBuf};
use std::sync::Arc;

use refit_value::source::{Diagnostic, Position};
use refit_value::{Text, Value};

use super::{Arguments, Condition, Keywords, Role};

/// An entry of a task list.
#[derive(Debug)]
pub enum Item {
    Task(Arc<Task>),
    Block(Block),
    /// The tasks of a role, which a host runs once unless the role allows duplicates.
    Role(Arc<Role>, Vec<Item>),
}

#[derive(Debug, Default)]
pub struct Block {
    pub body: Vec<Item>,
    pub rescue: Vec<Item>,
    pub always: Vec<Item>,
}

impl Item {
    /// The tasks in `items` that run when none fails, `always` aside.
    pub fn tasks<'a>(items: &'a [Self]) -> Vec<&'a Arc<Task>> {
        let nested = |item: &'a Self| match item {
            Self::Task(task) => vec![task],
            Self::Role(_, body) | Self::Block(Block { body, .. }) => Self::tasks(body),
        };
        items.iter().flat_map(nested).collect()
    }
}

#[derive(Debug)]
pub struct Task {
    pub position: Position,
    pub name: Option<Value>,
    /// The module or action as the task spells it.
    pub action_name: Text,
    pub action: Action,
    pub arguments: Arguments,
    pub keywords: Keywords,
    pub repeat: Option<Loop>,
    pub register: Option<Text>,
    pub changed_when: Vec<Condition>,
    pub failed_when: Vec<Condition>,
    pub retry: Retry,
    pub async_limit: Option<Value>,
    pub poll: Option<Value>,
    pub listen: Vec<Value>,
    pub is_handler: bool,
}

#[derive(Debug)]
pub enum Action {
    /// A module by its full name, or a template that gives a name.
    Module(Value),
    Include(Box<Include>),
    Meta(Meta),
}

#[derive(Debug)]
pub struct Include {
    pub kind: IncludeKind,
    /// What the included tasks inherit: the include's surroundings and its `apply`, but not its own
    /// keywords.
    pub inherited: Keywords,
    /// The include's own `vars`.
    pub vars: Arc<refit_value::Map>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IncludeKind {
    Tasks,
    Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meta {
    ClearFacts,
    ClearHostErrors,
    EndBatch,
    EndHost,
    EndPlay,
    EndRole,
    FlushHandlers,
    Noop,
    RefreshInventory,
    ResetConnection,
}

impl Meta {
    pub(super) const NAMES: [(Self, &str); 10] = [
        (Self::ClearFacts, "clear_facts"),
        (Self::ClearHostErrors, "clear_host_errors"),
        (Self::EndBatch, "end_batch"),
        (Self::EndHost, "end_host"),
        (Self::EndPlay, "end_play"),
        (Self::EndRole, "end_role"),
        (Self::FlushHandlers, "flush_handlers"),
        (Self::Noop, "noop"),
        (Self::RefreshInventory, "refresh_inventory"),
        (Self::ResetConnection, "reset_connection"),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }
}

/// `loop` or `with_*`, and `loop_control`.
#[derive(Debug)]
pub struct Loop {
    pub source: Value,
    /// The lookup that `with_*` names.
    pub lookup: Option<String>,
    pub variable: Value,
    pub index_variable: Option<Value>,
    pub label: Option<Value>,
    pub pause: Option<Value>,
    pub extended: Option<Value>,
    pub extended_all_items: Option<Value>,
    pub break_when: Vec<Condition>,
}

#[derive(Debug, Default)]
pub struct Retry {
    pub until: Vec<Condition>,
    pub retries: Option<Value>,
    pub delay: Option<Value>,
}

impl Task {
    /// A task that refit adds itself, such as gathering facts.
    pub(super) fn implicit(
        name: String,
        module: &str,
        arguments: Arguments,
        keywords: Keywords,
        position: &Position,
    ) -> Arc<Self> {
        Arc::new(Self {
            position: position.clone(),
            name: Some(name.into()),
            action_name: module.into(),
            action: Action::Module(format!("ansible.builtin.{module}").into()),
            arguments,
            keywords,
            repeat: None,
            register: None,
            changed_when: Vec::new(),
            failed_when: Vec::new(),
            retry: Retry::default(),
            async_limit: None,
            poll: None,
            listen: Vec::new(),
            is_handler: false,
        })
    }

    /// `name` as it is shown: after the name of the task's role.
    pub fn qualified(&self, name: &str) -> String {
        match &self.keywords.role {
            Some(role) => format!("{} : {name}", role.full_name()),
            None => name.to_owned(),
        }
    }

    /// How a task of this name is shown. Ansible puts no role in front of an `include_role`.
    pub fn titled(&self, name: &str) -> String {
        match &self.action {
            Action::Include(include) if include.kind == IncludeKind::Role => name.to_owned(),
            _ => self.qualified(name),
        }
    }

    /// The name that is shown before anything is rendered.
    pub fn label(&self) -> String {
        match (&self.name, &self.action, self.arguments.given.get("name")) {
            (Some(name), ..) => self.qualified(&name.to_string()),
            (None, Action::Include(_), Some(role)) => format!("{} : {role}", self.action_name),
            (None, ..) => self.qualified(&self.action_name),
        }
    }

    /// The folders in which the task's relative file names are looked up.
    pub fn search_path(&self, playbook_dir: &Path) -> Vec<PathBuf> {
        let mut folders = self.keywords.role_folders();
        for folder in self.position.path().parent().into_iter().chain([playbook_dir]) {
            if !folders.iter().any(|known| known == folder) {
                folders.push(folder.to_owned());
            }
        }
        folders
    }

    /// Points a finding at this task and at the includes that led to it.
    pub fn blame(&self, diagnostic: Diagnostic) -> Diagnostic {
        let includes = self.keywords.included_from.iter().rev();
        includes.fold(diagnostic.at(&self.position), Diagnostic::via)
    }
}
