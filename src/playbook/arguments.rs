//! A task's arguments, and what the loader needs to know about modules.

use std::path::PathBuf;

use crate::source::Diagnostic;
use crate::value::{Map, Value};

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
    fn resolve(&self, name: &str, search: &ModuleSearch<'_>) -> Result<ModuleInfo, Diagnostic>;
}

/// Where a task's module may come from, besides refit itself.
pub struct ModuleSearch<'a> {
    /// The `collections` keyword.
    pub collections: &'a [String],
    /// The folders of the playbook and its roles, which may hold a `library/`.
    pub folders: &'a [PathBuf],
}

pub struct ModuleInfo {
    pub full_name: String,
    pub takes_free_form: bool,
}
