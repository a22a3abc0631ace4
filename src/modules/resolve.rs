//! Tells the loader which modules exist, and why a name is not one of them.

use std::path::{Path, PathBuf};

use super::{Definition, all, find};
use crate::config::Config;
use crate::playbook::{Catalogue, FREE_FORM, ModuleInfo, ModuleSearch};
use crate::source::{Diagnostic, Problem, did_you_mean};

/// Short names that Ansible knows: its own modules, and those that it forwards to a collection.
const KNOWN_TO_ANSIBLE: &str = include_str!("known_to_ansible.txt");

pub struct Modules {
    /// The configured folders of the user's own modules.
    library: Vec<PathBuf>,
}

impl Modules {
    pub fn new(config: &Config) -> Self {
        Self { library: config.library.clone() }
    }

    /// The module of a task that is about to run.
    pub fn definition(&self, name: &str) -> Result<&'static Definition, Diagnostic> {
        find(name).ok_or_else(|| not_native(name, &[]))
    }

    /// The user's own module of that name. As in Ansible, it hides a built-in one.
    fn own_module(&self, name: &str, folders: &[PathBuf]) -> Option<PathBuf> {
        let name = Some(name.trim_start_matches("ansible.legacy."))
            .filter(|name| !name.contains(['.', '/']))?;
        let libraries =
            folders.iter().map(|folder| folder.join("library")).chain(self.library.iter().cloned());
        let files = |library: PathBuf| [library.join(format!("{name}.py")), library.join(name)];
        libraries.filter(|library| library.is_dir()).flat_map(files).find(|path| path.is_file())
    }
}

impl Catalogue for Modules {
    fn resolve(&self, name: &str, search: &ModuleSearch<'_>) -> Result<ModuleInfo, Diagnostic> {
        if let Some(path) = self.own_module(name, search.folders) {
            return Err(needs_python(name, Some(&path)));
        }
        let listed =
            search.collections.iter().find_map(|collection| find(&format!("{collection}.{name}")));
        let module =
            listed.or_else(|| find(name)).ok_or_else(|| not_native(name, search.collections))?;
        let takes_free_form = (module.signature)().find(FREE_FORM).is_some();
        Ok(ModuleInfo { full_name: module.name().into(), takes_free_form })
    }
}

fn not_native(name: &str, collections: &[String]) -> Diagnostic {
    let short = name.trim_start_matches("ansible.builtin.").trim_start_matches("ansible.legacy.");
    let is_known = KNOWN_TO_ANSIBLE.split_whitespace().any(|known| known == short);
    let is_in_collection = short.matches('.').count() >= 2 && !short.starts_with("refit.");
    let native = all()
        .flat_map(|module| [module.name(), module.short_name()])
        .filter(|name| find(name).is_some());
    let suggestion = did_you_mean(short, native.chain(KNOWN_TO_ANSIBLE.split_whitespace()));
    if is_known || is_in_collection || (!collections.is_empty() && suggestion.is_none()) {
        return needs_python(name, None);
    }
    Diagnostic::syntax(format!("couldn't resolve module/action '{name}'")).maybe_help(suggestion)
}

fn needs_python(name: &str, file: Option<&Path>) -> Diagnostic {
    let place = file.map(|file| format!(" ({})", file.display())).unwrap_or_default();
    let message = format!("`{name}`{place} is a Python module, and refit has no native one");
    Diagnostic::new(Problem::MissingModule, message)
}
