//! Runs the modules and plugins that refit lacks, through the user's own ansible-core.
//!
//! [`Ansible`] is the handle. It answers what it can from the files on disk, because importing
//! Ansible is slow, and starts one Python process with the first request that needs it. `bridge/`
//! is the code which that process runs.
//!
//! While a plugin runs, it may ask refit a [`Question`], such as the value of a variable. Whatever
//! the process sends back is data, and is never evaluated as a template.

mod folders;
mod installation;
mod installed;
mod process;
mod wire;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use folders::Folders;
pub use folders::OwnModule;
use installed::Installed;
use parking_lot::{Mutex, ReentrantMutex, RwLock};
use process::Process;
use refit_config::Config;
use refit_event::{Event, Sink};
use refit_value::map;
use refit_value::source::Diagnostic;
use refit_value::{Map, Value};
use serde::de::DeserializeOwned;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("ansible-core is not on PATH; install it with `pipx install ansible-core`")]
    NotInstalled,
    #[error("cannot talk to ansible-core: {0}")]
    Broken(String),
    /// An exception in Ansible or in a plugin.
    #[error("{0}")]
    Raised(String),
}

/// What a plugin wants to know while it runs.
pub enum Question<'a> {
    Names,
    Variable(&'a str),
}

type Answers<'a> = &'a dyn Fn(Question<'_>) -> Option<Value>;

pub struct Ansible {
    sink: Arc<dyn Sink>,
    folders: RwLock<Folders>,
    interpreter: OnceLock<Option<Vec<String>>>,
    /// Where Python imports from, unless Ansible is told not to look there for collections.
    import_path: OnceLock<Option<Vec<PathBuf>>>,
    /// Reentrant, since a variable that a plugin asks for may itself use a plugin.
    process: ReentrantMutex<RefCell<Option<Process>>>,
    /// By kind, name and the number of folders that were known when it was asked.
    plugins: Mutex<HashMap<(&'static str, String, usize), bool>>,
    action_groups: Mutex<HashMap<String, Result<Vec<String>, Error>>>,
}

impl Ansible {
    pub fn new(config: &Config, sink: &Arc<dyn Sink>) -> Self {
        let chosen = Some(&config.stdout_callback).filter(|name| !name.ends_with("default"));
        for name in chosen.into_iter().chain(&config.callbacks_enabled) {
            sink.emit(Event::Diagnostic(&folders::not_run("callback", name)));
        }
        Self {
            sink: Arc::clone(sink),
            folders: RwLock::new(Folders::new(config)),
            interpreter: OnceLock::new(),
            import_path: if config.collections_scan_sys_path {
                OnceLock::new()
            } else {
                None.into()
            },
            process: ReentrantMutex::default(),
            plugins: Mutex::default(),
            action_groups: Mutex::default(),
        }
    }

    /// Adds the folder of a playbook or role, and names the plugins in it that will not run.
    pub fn enter(&self, folder: &Path) -> Vec<Diagnostic> {
        self.folders.write().enter(folder)
    }

    pub fn own_module(&self, name: &str) -> Option<OwnModule> {
        self.folders.read().module(name)
    }

    /// Whether a collection has a module of that name. It does not start the process.
    pub fn collection_has(&self, collection: &str, module: &str) -> bool {
        let inside = format!("{}/plugins/modules/{module}.py", collection.replace('.', "/"));
        self.folders.read().collections.iter().any(|root| root.join(&inside).is_file())
    }

    /// Looks up a fully qualified name among the installed files, without starting the process.
    /// Returns `None` if only Ansible can tell, as with a redirect.
    pub fn installed<'a>(&self, name: &'a str) -> Option<Installed<'a>> {
        let import_path = name.contains('.').then(|| self.import_path())??;
        Installed::of(name, &self.folders.read().collections, import_path)
    }

    /// The first call has to start Python, but not Ansible.
    pub fn import_path(&self) -> Option<&[PathBuf]> {
        self.import_path.get_or_init(|| installed::import_path(self.interpreter().ok()?)).as_deref()
    }

    pub fn has_own_plugins(&self, kind: &str) -> bool {
        self.folders.read().plugins.contains_key(kind)
    }

    /// Whether a plugin of the user's own takes the place of a built-in one.
    pub fn overrides(&self, kind: &'static str, name: &str) -> bool {
        let is_named = self.folders.read().plugins.get(kind).is_some_and(|own| own.contains(name));
        is_named && self.has_plugin(kind, name).unwrap_or(false)
    }

    pub fn has_plugin(&self, kind: &'static str, name: &str) -> Result<bool, Error> {
        let key = (kind, name.to_owned(), self.folders.read().entered.len());
        if let Some(known) = self.plugins.lock().get(&key) {
            return Ok(*known);
        }
        let exists = self.installed(name).is_some_and(|entry| entry.is_plugin(kind))
            || self.request::<bool>("exists", map! { "kind" => kind, "name" => name })?;
        self.plugins.lock().insert(key, exists);
        Ok(exists)
    }

    /// The full names of the modules in a group of `module_defaults`, or why there are none.
    pub fn action_group(&self, name: &str) -> Result<Vec<String>, Error> {
        if let Some(known) = self.action_groups.lock().get(name) {
            return known.clone();
        }
        let members = self.request("action_group", map! { "name" => name });
        self.action_groups.lock().insert(name.to_owned(), members.clone());
        members
    }

    pub fn call_plugin(
        &self,
        kind: &str,
        name: &str,
        positional: Value,
        named: Map,
        answers: Answers<'_>,
    ) -> Result<Value, Error> {
        let call =
            map! { "kind" => kind, "name" => name, "positional" => positional, "named" => named };
        self.converse("call", call, answers)
    }

    pub fn check_installed(&self) -> Result<(), Error> {
        self.interpreter().map(drop)
    }

    /// Runs one of the operations that `bridge/refit_main.py` lists.
    pub fn request<T: DeserializeOwned>(&self, operation: &str, request: Map) -> Result<T, Error> {
        let reply = self.converse(operation, request, &|_| None)?;
        serde_json::to_vec(&reply)
            .and_then(|json| refit_value::json::read(&json))
            .map_err(|error| Error::Broken(error.to_string()))
    }

    fn interpreter(&self) -> Result<&[String], Error> {
        self.interpreter
            .get_or_init(installation::interpreter)
            .as_deref()
            .ok_or(Error::NotInstalled)
    }

    fn converse(
        &self,
        operation: &str,
        request: Map,
        answers: Answers<'_>,
    ) -> Result<Value, Error> {
        let interpreter = self.interpreter()?;
        let slot = self.process.lock();
        // A process that broke is not put back, so the next request starts another.
        let mut process = slot.take().map_or_else(|| Process::start(interpreter), Ok)?;
        let entered = &mut process.folders_entered;
        let new: Vec<_> = self.folders.read().entered.iter().skip(*entered).cloned().collect();
        *entered += new.len();
        let mut message = request.with("op", operation).with("folders", new);
        loop {
            let mut reply = process.exchange(message)?;
            slot.replace(Some(process));
            let answer = match reply.get("variable").and_then(Value::as_str) {
                Some(name) => answers(Question::Variable(name)),
                None if reply.contains_key("names") => answers(Question::Names),
                None => {
                    // Looking for a module makes Ansible warn about every place that lacks it.
                    if operation != "locate" {
                        self.relay(&reply.take("printed").unwrap_or_default());
                    }
                    let raised = reply.take("error").map(|error| Error::Raised(error.to_string()));
                    return raised.map_or_else(|| Ok(reply.take("value").unwrap_or_default()), Err);
                }
            };
            message = answer.map(|answer| map! { "answer" => answer }).unwrap_or_default();
            process = slot.take().ok_or_else(|| Error::Broken("it has ended".into()))?;
        }
    }

    fn relay(&self, printed: &Value) {
        let printed = printed.as_str().unwrap_or_default().trim();
        if !printed.is_empty() {
            let warning = Diagnostic::warning(printed.replace("[WARNING]: ", ""));
            self.sink.emit(Event::Diagnostic(&warning));
        }
    }
}

/// The collection in a full name, unless it is Ansible's or refit's own.
pub fn collection_of(name: &str) -> Option<&str> {
    let (second_dot, _) = name.match_indices('.').nth(1)?;
    Some(&name[..second_dot]).filter(|collection| {
        !["ansible.builtin", "ansible.legacy"].contains(collection)
            && !collection.starts_with("refit.")
    })
}

/// Finishes a sentence about a module or plugin that was looked for in `collection`.
pub fn not_in(collection: &str) -> String {
    format!(
        "is in no installed collection; install or upgrade it with `refit roles install --collection {collection}`"
    )
}
