//! Tells the loader which modules exist, and why a name is not one of them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use refit_playbook::{Action, Catalogue, FREE_FORM, ModuleInfo, short_name};
use refit_python::{Ansible, OwnModule};
use refit_value::Value;
use refit_value::map;
use refit_value::source::{Diagnostic, Problem, did_you_mean};
use serde::Deserialize;

use super::ConnectionPlugins;
use super::catalogue::python_traits;
use super::definition::External;
use super::python::action::{ActionPlugin, Declared};
use super::python::{Found, PythonModule};
use super::{Definition, Detaching, Signature, Traits, all, find, traits_of};

/// Short names that Ansible knows: its own modules, and those that it forwards to a collection.
const KNOWN_TO_ANSIBLE: &str = include_str!("known_to_ansible.txt");

/// The native modules, and the Python modules that the user's ansible-core can find.
pub struct Modules {
    ansible: Arc<Ansible>,
    connection_plugins: ConnectionPlugins,
    /// What a task gets for each full name that has been looked up: an action plugin or a module.
    python: Definitions,
    /// The Python modules alone, without the action plugins that stand in front of some.
    plain: Definitions,
    /// The parameters of Ansible's own versions of the native modules.
    parameters: Mutex<HashMap<&'static str, Vec<String>>>,
    /// Ansible's answers for the names in `module_defaults`.
    pub(crate) defaults_owners: Mutex<HashMap<String, Option<String>>>,
}

type Definitions = Mutex<HashMap<String, &'static Definition>>;

/// What a name means to Ansible.
#[derive(Deserialize)]
struct Entry {
    name: String,
    path: PathBuf,
    /// The action plugin that runs in place of the module.
    action: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Located {
    Found(Entry),
    /// The module was not found. This is the name that Ansible's redirects led to.
    LastTried(String),
}

impl Modules {
    pub fn new(ansible: Arc<Ansible>) -> Self {
        Self {
            connection_plugins: ConnectionPlugins::new(Arc::clone(&ansible)),
            ansible,
            python: Mutex::default(),
            plain: Mutex::default(),
            parameters: Mutex::default(),
            defaults_owners: Mutex::default(),
        }
    }

    pub fn ansible(&self) -> &Ansible {
        &self.ansible
    }

    pub fn connection_plugins(&self) -> &ConnectionPlugins {
        &self.connection_plugins
    }

    /// The module of a task that is about to run.
    pub fn definition(&self, name: &str) -> Result<&'static Definition, Diagnostic> {
        self.locate(name, &[])
    }

    /// As [`traits_of`], but it knows of the user's own plugins.
    pub fn traits_of(&self, action: &Action) -> Traits {
        match action {
            Action::Module(Value::Str(name)) => {
                self.definition(name).map_or(Traits::DEFAULT, |module| module.traits)
            }
            _ => traits_of(action),
        }
    }

    /// The module that an action plugin runs. Ansible has found it at `path`, if at all.
    pub(crate) fn for_plugin(
        &self,
        name: &str,
        path: Option<&str>,
        is_own: bool,
    ) -> Result<&'static Definition, Diagnostic> {
        match (find(name).filter(|_| !is_own), path) {
            (Some(native), _) => Ok(native),
            (None, Some(path)) if is_own => {
                let short = name.trim_start_matches("ansible.legacy.");
                Ok(self.python_module(&format!("ansible.legacy.{short}"), path.as_ref()))
            }
            (None, Some(path)) => Ok(self.python_module(name, path.as_ref())),
            (None, None) => Err(not_found(name, name)),
        }
    }

    /// Ansible's own version of a native module. The error finishes a sentence about that.
    pub(crate) fn in_ansible(&self, name: &str) -> Result<&'static Definition, String> {
        if let Some(known) = self.python.lock().get(name) {
            return Ok(known);
        }
        match self.ask(name, &[]) {
            Ok(Located::Found(entry)) => {
                let module = self.define(entry);
                self.python.lock().insert(name.to_owned(), module);
                Ok(module)
            }
            Ok(Located::LastTried(last)) => Err(refit_python::collection_of(&last)
                .map_or_else(|| "this ansible-core does not have".into(), refit_python::not_in)),
            Err(error) => Err(format!("needs Python: {error}")),
        }
    }

    /// Whether the installed Ansible's version of a native module has this parameter.
    pub fn documents(&self, module: &'static str, parameter: &str) -> bool {
        let has_it = |names: &[String]| names.iter().any(|name| name == parameter);
        if let Some(names) = self.parameters.lock().get(module) {
            return has_it(names);
        }
        let names = self.ansible.request("parameters.documented", map! { "name" => module });
        has_it(self.parameters.lock().entry(module).or_insert(names.unwrap_or_default()))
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
            if let Err(error) = self.ansible.check_installed() {
                return Err(needs_python(&format!("`{name}` ({})", path.display()), &error));
            }
            let (name, action) =
                (format!("ansible.legacy.{short}"), is_action.then(|| path.clone()));
            return Ok(self.define(Entry { name, path, action }));
        }
        if let Some(known) = find(name).or_else(|| self.python.lock().get(name).copied()) {
            return Ok(known);
        }
        match self.ask(name, collections) {
            Ok(Located::Found(entry)) => {
                Ok(find(&entry.name).unwrap_or_else(|| self.define(entry)))
            }
            Ok(Located::LastTried(last)) => Err(not_found(name, &last)),
            Err(refit_python::Error::NotInstalled) if !may_exist(name, collections) => {
                Err(unknown(name))
            }
            Err(error) => Err(needs_python(&format!("`{name}`"), &error)),
        }
    }

    fn ask(&self, name: &str, collections: &[String]) -> Result<Located, refit_python::Error> {
        if let Some(installed) = self.ansible.installed(name)
            && let Some(path) = installed.module()
        {
            let action = installed.action();
            return Ok(Located::Found(Entry { name: name.to_owned(), path, action }));
        }
        let request =
            map! { "name" => name, "collections" => collections.iter().collect::<Value>() };
        self.ansible.request("modules.locate", request)
    }

    fn define(&self, Entry { name, path, action }: Entry) -> &'static Definition {
        self.python.lock().entry(name.clone()).or_insert_with(|| {
            let Some(action) = action else { return self.python_module(&name, &path) };
            let declared = Declared::in_file(&action);
            let traits = Traits { runs_once: declared.runs_once, ..python_traits(&name) };
            let plugin = ActionPlugin { name: name.clone() };
            let mut definition = external(&name, traits, declared.detaching, plugin);
            if declared.takes_free_form {
                definition.signature = || {
                    let open = Signature::new("", &[]).open();
                    open.param::<Option<Value>>(FREE_FORM, &[], "", None, false, false)
                };
            }
            Box::leak(Box::new(definition))
        })
    }

    pub(crate) fn python_module(&self, name: &str, path: &Path) -> &'static Definition {
        self.plain.lock().entry(name.to_owned()).or_insert_with(|| {
            let found = Found { name: name.to_owned(), path: path.to_owned() };
            let module = PythonModule::new(found, &self.ansible);
            Box::leak(Box::new(external(name, python_traits(name), Detaching::OnNode, module)))
        })
    }
}

/// A definition is made once and lasts as long as the process, as the native ones do.
fn external(
    name: &str,
    traits: Traits,
    detaching: Detaching,
    module: impl External + 'static,
) -> Definition {
    let short = name.rsplit('.').next().unwrap_or_default();
    let names = [name.to_owned(), short.to_owned(), format!("ansible.legacy.{short}")];
    let names = names.map(|name| &*name.leak()).to_vec().leak();
    Definition::external(names, traits, detaching, Box::leak(Box::new(module)))
}

impl Catalogue for Modules {
    fn enter(&self, folder: &Path) {
        self.ansible.enter(folder)
    }

    fn resolve(&self, name: &str, collections: &[String]) -> Result<ModuleInfo, Diagnostic> {
        let module = self.locate(name, collections)?;
        // A plugin of the user's own that hides `command` or its like gets the free form too.
        let native = find(module.name()).unwrap_or(module);
        let takes_free_form = (native.signature)().find(FREE_FORM).is_some();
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

/// `last` is the name that Ansible's redirects led to.
fn not_found(name: &str, last: &str) -> Diagnostic {
    let Some(collection) = refit_python::collection_of(last) else { return unknown(name) };
    let why = refit_python::not_in(collection);
    let message = format!("couldn't resolve module/action '{name}': it {why}");
    Diagnostic::new(Problem::MissingModule, message)
}

fn unknown(name: &str) -> Diagnostic {
    Diagnostic::syntax(format!("couldn't resolve module/action '{name}'"))
        .maybe_help(suggestion(name))
}

fn needs_python(module: &str, error: &refit_python::Error) -> Diagnostic {
    Diagnostic::new(Problem::MissingModule, format!("the module {module} needs Python: {error}"))
}
