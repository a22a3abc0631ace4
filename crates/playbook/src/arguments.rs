//! A task's arguments, and what the loader needs to know about modules.

use std::path::Path;

use refit_value::source::Diagnostic;
use refit_value::{Map, Value};

/// The parameter that holds free-form text, as in `command: ls -l`.
pub const FREE_FORM: &str = "_raw_params";

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub given: Map,
    /// Templates that each give a dict of arguments, as in `args: "{{ options }}"`. `given` wins.
    pub computed: Vec<Value>,
}

impl From<Map> for Arguments {
    fn from(given: Map) -> Self {
        Self { given, computed: Vec::new() }
    }
}

/// The modules that tasks may name.
pub trait Catalogue: Sync {
    /// From now on, the modules and plugins in this folder of a playbook or role count too.
    fn enter(&self, folder: &Path);

    /// `collections` is the keyword of that name.
    fn resolve(&self, name: &str, collections: &[String]) -> Result<ModuleInfo, Diagnostic>;
}

pub struct ModuleInfo {
    /// What the engine asks for when the task runs.
    pub full_name: String,
    pub takes_free_form: bool,
}

/// Without the collection of Ansible's own modules.
pub fn short_name(name: &str) -> &str {
    ["ansible.builtin.", "ansible.legacy."]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name)
}
