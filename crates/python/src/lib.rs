//! Runs the modules and plugins that refit lacks, through the user's own ansible-core.
//!
//! [`Ansible`] is the handle. It answers what it can from the files on disk, because importing
//! Ansible is slow. The first request that needs Python starts one `parent` process, which imports
//! Ansible and forks a `worker` whenever the `pool` wants another. `bridge/` is the code that they run.
//!
//! While a plugin runs, it may ask refit questions, such as the value of a variable. Whatever a
//! worker sends back is data, and never evaluated as a template, unless it is marked as the user's.

mod deadline;
mod dedicated;
mod folders;
mod installation;
mod installed;
mod parent;
mod pool;
mod relay;
mod release;
mod settings;
mod vault;
mod wire;
mod worker;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use deadline::until;
pub use dedicated::Dedicated;
use folders::Folders;
pub use folders::OwnModule;
pub use installation::program_folders;
use installed::Installed;
use parent::{Parent, Role};
use parking_lot::{Mutex, RwLock};
use pool::Pool;
use refit_config::Config;
use refit_event::Sink;
use refit_value::map;
use refit_value::{Map, Value};
use relay::Relay;
pub use relay::take_warnings;
pub use release::Release;
use serde::de::DeserializeOwned;
pub use vault::answer_about_files;
pub use wire::{from_bytes, to_bytes, with_trust};
use worker::{Listener, Worker};

/// The host's end of `bridge/refit_relay.py`.
pub const RELAY_SCRIPT: &str = include_str!("bridge/relay.sh");

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("ansible-core is not on PATH; install it with `pipx install ansible-core`")]
    NotInstalled,
    #[error("the ansible-core on PATH is {0}, and refit needs 2.18 or later")]
    TooOld(String),
    #[error("cannot talk to ansible-core: {0}")]
    Broken(String),
    #[error("Python ended without an answer: it {0}")]
    Died(String),
    #[error("the task timed out")]
    TimedOut,
    #[error("the task was interrupted")]
    Interrupted,
    /// An exception in Ansible or in a plugin.
    #[error("{0}")]
    Raised(String),
    /// The same, about an undefined variable.
    #[error("{0}")]
    Undefined(String),
}

/// What refit says to a plugin's question, or why it cannot. Python raises the latter.
pub type Answer = Result<Value, String>;

/// For an operation that has no questions.
pub fn answer_nothing(question: &str, _: &Map) -> Answer {
    Err(format!("`{question}` cannot be asked here"))
}

/// Its kind, its name, and the number of folders that were known when it was looked for.
type PluginKey = (&'static str, String, usize);

pub struct Ansible {
    relay: Relay,
    folders: Arc<RwLock<Folders>>,
    flags: Arc<RwLock<Map>>,
    environment: Map,
    interpreter: OnceLock<Option<Vec<String>>>,
    /// Where Python imports from, unless Ansible is told not to look there for collections.
    import_path: OnceLock<Option<Vec<PathBuf>>>,
    /// A failure to start is kept, so that each host does not wait for the same one.
    parent: Arc<Mutex<Option<Result<Parent, Error>>>>,
    pool: Pool,
    plugins: Mutex<HashMap<PluginKey, Result<bool, Error>>>,
    action_groups: Mutex<HashMap<String, Result<Vec<String>, Error>>>,
}

impl Ansible {
    pub fn new(config: &Config, sink: &Arc<dyn Sink>) -> Self {
        Self {
            relay: Relay::new(sink),
            folders: Arc::new(RwLock::new(Folders::new(config))),
            flags: Arc::new(RwLock::new(settings::flags(config))),
            environment: settings::environment(config),
            interpreter: OnceLock::new(),
            import_path: if config.collections_scan_sys_path {
                OnceLock::new()
            } else {
                None.into()
            },
            parent: Arc::default(),
            pool: Pool::default(),
            plugins: Mutex::default(),
            action_groups: Mutex::default(),
        }
    }

    /// Adds the folder of a playbook or role.
    pub fn enter(&self, folder: &Path) {
        self.folders.write().enter(folder)
    }

    /// The files in `callback_plugins` folders. Only Python can tell which of them are to run.
    pub fn own_callbacks(&self) -> Vec<PathBuf> {
        self.folders.read().callbacks.clone()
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

    pub fn is_own_plugin(&self, kind: &str, name: &str) -> bool {
        self.folders.read().plugins.get(kind).is_some_and(|own| own.contains(name))
    }

    /// The names of the user's own plugins of a kind.
    pub fn own_plugins(&self, kind: &str) -> std::collections::HashSet<String> {
        self.folders.read().plugins.get(kind).cloned().unwrap_or_default()
    }

    /// Whether a plugin of the user's own takes the place of a built-in one.
    pub fn overrides(&self, kind: &'static str, name: &str) -> bool {
        self.is_own_plugin(kind, name) && self.has_plugin(kind, name).unwrap_or(false)
    }

    /// [`Error::Raised`] says why a filter or test that is there cannot be loaded.
    pub fn has_plugin(&self, kind: &'static str, name: &str) -> Result<bool, Error> {
        let key = (kind, name.to_owned(), self.folders.read().entered.len());
        if let Some(known) = self.plugins.lock().get(&key) {
            return known.clone();
        }
        let exists = if self.installed(name).is_some_and(|entry| entry.is_plugin(kind)) {
            Ok(true)
        } else {
            self.request("plugins.exists", map! { "kind" => kind, "name" => name })
        };
        if matches!(exists, Ok(_) | Err(Error::Raised(_))) {
            self.plugins.lock().insert(key, exists.clone());
        }
        exists
    }

    /// The full names of the modules in a group of `module_defaults`, or why there are none.
    pub fn action_group(&self, name: &str) -> Result<Vec<String>, Error> {
        if let Some(known) = self.action_groups.lock().get(name) {
            return known.clone();
        }
        let members = self.request("defaults.group", map! { "name" => name });
        self.action_groups.lock().insert(name.to_owned(), members.clone());
        members
    }

    pub fn check_installed(&self) -> Result<(), Error> {
        self.interpreter().map(drop)
    }

    /// Adds to what plugins find in Ansible's `context.CLIARGS`.
    pub fn add_flags(&self, flags: Map) {
        self.flags.write().update(&flags);
    }

    /// Like [`Self::converse`], for an operation that has no questions.
    pub fn request<T: DeserializeOwned>(&self, operation: &str, request: Map) -> Result<T, Error> {
        serde_json::to_vec(&self.converse(operation, request, answer_nothing)?)
            .and_then(|json| refit_value::json::read(&json))
            .map_err(|error| Error::Broken(error.to_string()))
    }

    /// Runs the operation `FILE.function` of `bridge/refit_FILE.py`. `answers` gets the name and the
    /// fields of each question, and a request that it makes goes to the same worker.
    pub fn converse(
        &self,
        operation: &str,
        request: Map,
        answers: impl FnMut(&str, &Map) -> Answer,
    ) -> Result<Value, Error> {
        self.overhear(operation, request, answers, |message| match operation {
            // Looking for a module makes Ansible warn about every place that lacks it.
            "modules.locate" => {}
            "actions.run" | "plugins.call" => {
                relay::keep_for_result(message);
                self.relay.pass_on(message);
            }
            _ => self.relay.pass_on(message),
        })
    }

    /// Like [`Self::converse`], for a plugin whose secrets are known only from its reply. What it
    /// warns of or prints is shown after `learn` has had that.
    pub fn converse_discreetly(
        &self,
        operation: &str,
        request: Map,
        answers: impl FnMut(&str, &Map) -> Answer,
        learn: impl FnOnce(&Value),
    ) -> Result<Value, Error> {
        let mut said = Vec::new();
        let reply = self.overhear(operation, request, answers, |it| said.push(it.clone()));
        let reply = reply.inspect(learn);
        for message in &said {
            self.relay.pass_on(message);
        }
        reply
    }

    fn overhear(
        &self,
        operation: &str,
        request: Map,
        mut answers: impl FnMut(&str, &Map) -> Answer,
        mut overhears: impl FnMut(&Map),
    ) -> Result<Value, Error> {
        let (file, _) = operation.split_once('.').unwrap_or_default();
        let loan = self.pool.lend(|| self.fork(Role::Pooled, file))?;
        let news = loan.worker.news(&self.folders, &self.flags);
        let listener = Listener {
            answers: &mut answers,
            overhears: &mut overhears,
            patience: &deadline::time_left,
        };
        let message = news.with("op", operation).with("request", request);
        let result = loan.worker.converse(message, listener);
        if matches!(result, Err(Error::TimedOut)) {
            deadline::note_expiry();
        }
        result
    }

    /// Forks a process for the operations of `bridge/refit_FILE.py`, outside the pool.
    pub fn dedicated(&self, file: &str) -> Result<Dedicated, Error> {
        Ok(Dedicated {
            patience: None,
            worker: Arc::new(self.fork(Role::Dedicated, file)?),
            printed: String::new(),
            folders: Arc::clone(&self.folders),
            flags: Arc::clone(&self.flags),
            _parent: Arc::clone(&self.parent),
        })
    }

    /// Ends the plugins that are running, and refuses any more.
    pub fn end_calls(&self) {
        self.pool.close();
    }

    fn interpreter(&self) -> Result<&[String], Error> {
        self.interpreter
            .get_or_init(installation::interpreter)
            .as_deref()
            .ok_or(Error::NotInstalled)
    }

    fn fork(&self, role: Role, file: &str) -> Result<Worker, Error> {
        let interpreter = self.interpreter()?;
        let mut parent = self.parent.lock();
        if let Some(Ok(earlier)) = &mut *parent {
            let forked = earlier.fork(role, file);
            if forked.is_ok() || earlier.is_alive() {
                return forked;
            }
            *parent = None;
        }
        match parent.get_or_insert_with(|| Parent::start(interpreter, &self.environment)) {
            Ok(parent) => parent.fork(role, file),
            Err(error) => Err(error.clone()),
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
