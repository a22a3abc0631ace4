//! Tells the loader which modules exist, and why a name is not one of them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use refit_playbook::{Catalogue, FREE_FORM, ModuleInfo, short_name};
use refit_python::{Ansible, OwnModule};
use refit_value::Value;
use refit_value::map;
use refit_value::source::{Diagnostic, Problem, did_you_mean};
use serde::Deserialize;

use super::catalogue::python_traits;
use super::python::{Found, PythonModule};
use super::{Definition, all, find};

/// Short names that Ansible knows: its own modules, and those that it forwards to a collection.
const KNOWN_TO_ANSIBLE: &str = include_str!("known_to_ansible.txt");

/// The native modules, and the Python modules that the user's ansible-core can find.
pub struct Modules {
    ansible: Arc<Ansible>,
    /// The Python modules that have been looked up, by their full names.
    python: Mutex<HashMap<String, &'static Definition>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Located {
    Found(Found),
    /// The module was not found. This is the name that Ansible's redirects led to.
    LastTried(String),
}

impl Modules {
    pub fn new(ansible: Arc<Ansible>) -> Self {
        Self { ansible, python: Mutex::default() }
    }

    pub fn ansible(&self) -> &Ansible {
        &self.ansible
    }

    /// The module of a task that is about to run.
    pub fn definition(&self, name: &str) -> Result<&'static Definition, Diagnostic> {
        self.locate(name, &[])
    }

    fn locate(
        &self,
        name: &str,
        collections: &[String],
    ) -> Result<&'static Definition, Diagnostic> {
        for collection in collections {
            let full_name = format!("{collection}.{name}");
            if find(&full_name).is_some() || self.ansible.collection_has(collection, name) {
                return self.locate(&full_name, &[]);
            }
        }
        // As in Ansible, the user's own module hides a built-in one.
        let short = name.trim_start_matches("ansible.legacy.");
        if let Some(OwnModule { path, is_action }) = self.ansible.own_module(short) {
            if !is_action && let Err(error) = self.ansible.check_installed() {
                return Err(needs_python(&format!("`{name}` ({})", path.display()), &error));
            }
            let name = format!("ansible.legacy.{short}");
            return Ok(self.define(Found { name, path, is_action }));
        }
        if let Some(known) = find(name).or_else(|| self.python.lock().get(name).copied()) {
            return Ok(known);
        }
        if let Some(installed) = self.ansible.installed(name)
            && let Some(path) = installed.module()
        {
            let is_action = installed.is_action();
            return Ok(self.define(Found { name: name.to_owned(), path, is_action }));
        }
        let request =
            map! { "name" => name, "collections" => collections.iter().collect::<Value>() };
        match self.ansible.request("modules.locate", request) {
            Ok(Located::Found(found)) => {
                Ok(find(&found.name).unwrap_or_else(|| self.define(found)))
            }
            Ok(Located::LastTried(last)) => Err(match refit_python::collection_of(&last) {
                Some(collection) => {
                    let why = refit_python::not_in(collection);
                    let message = format!("couldn't resolve module/action '{name}': it {why}");
                    Diagnostic::new(Problem::MissingModule, message)
                }
                None => unknown(name),
            }),
            Err(refit_python::Error::NotInstalled) if !may_exist(name, collections) => {
                Err(unknown(name))
            }
            Err(error) => Err(needs_python(&format!("`{name}`"), &error)),
        }
    }

    /// A definition is made once and lasts as long as the process, as the native ones do.
    fn define(&self, found: Found) -> &'static Definition {
        self.python.lock().entry(found.name.clone()).or_insert_with(|| {
            let short = found.name.rsplit('.').next().unwrap_or_default();
            let names = [found.name.clone(), short.to_owned(), format!("ansible.legacy.{short}")];
            let names = names.map(|name| &*name.leak()).to_vec().leak();
            let traits = python_traits(&found.name);
            let module = Box::leak(Box::new(PythonModule::new(found, &self.ansible)));
            Box::leak(Box::new(Definition::external(names, traits, module)))
        })
    }
}

impl Catalogue for Modules {
    fn enter(&self, folder: &Path) -> Vec<Diagnostic> {
        self.ansible.enter(folder)
    }

    fn resolve(&self, name: &str, collections: &[String]) -> Result<ModuleInfo, Diagnostic> {
        let module = self.locate(name, collections)?;
        let takes_free_form = (module.signature)().find(FREE_FORM).is_some();
        Ok(ModuleInfo { full_name: module.name().into(), takes_free_form })
    }
}

fn suggestion(name: &str) -> Option<String> {
    let native = all()
        .flat_map(|module| [module.name(), module.short_name()])
        .filter(|name| find(name).is_some());
    did_you_mean(short_name(name), native.chain(KNOWN_TO_ANSIBLE.split_whitespace()))
}

/// The best guess when there is no ansible-core to ask.
fn may_exist(name: &str, collections: &[String]) -> bool {
    KNOWN_TO_ANSIBLE.split_whitespace().any(|known| known == short_name(name))
        || refit_python::collection_of(name).is_some()
        || (!collections.is_empty() && suggestion(name).is_none())
}

fn unknown(name: &str) -> Diagnostic {
    Diagnostic::syntax(format!("couldn't resolve module/action '{name}'"))
        .maybe_help(suggestion(name))
}

fn needs_python(module: &str, error: &refit_python::Error) -> Diagnostic {
    Diagnostic::new(Problem::MissingModule, format!("the module {module} needs Python: {error}"))
}
