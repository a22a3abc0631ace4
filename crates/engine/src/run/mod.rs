//! The state that all the plays and tasks of a run share.

mod fact_cache;
mod host;
mod hosts;
mod interrupt;
mod inventory;
mod module_state;
mod secrets;
mod settings;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use refit_config::Config;
use refit_config::vault::Files;
use refit_event::{Event, Sink};
use refit_host::Connections;
use refit_inventory::Inventory;
use refit_module::job::Jobs;
use refit_module::{Modules, RunScoped};
use refit_playbook::{Library, PlaybookEntry};
use refit_python::Ansible;
use refit_template::Services;
use refit_value::source::Diagnostic;
use refit_value::{Text, Value};

use self::fact_cache::FactCache;
pub use self::host::{HostState, add_facts};
use self::hosts::HostStates;
use self::interrupt::Abort;
pub use self::interrupt::Interrupt;
pub use self::inventory::Addition;
use self::inventory::LiveInventory;
use self::module_state::ModuleState;
use self::secrets::{Searched, Secrets};
pub use self::settings::Settings;

/// How many hosts work at once, unless `forks` says otherwise.
const DEFAULT_FORKS: usize = 200;

pub struct Run {
    pub settings: Settings,
    pub config: Config,
    pub files: Files,
    pub modules: Modules,
    pub connections: Connections,
    /// The first signal: running tasks finish, and nothing new starts.
    pub interrupt: Interrupt,
    /// The second signal: running tasks end too.
    pub(crate) abort: Abort,
    pub(crate) inventory: LiveInventory,
    pub(crate) hosts: HostStates,
    pub(crate) module_state: ModuleState,
    pub(crate) jobs: Jobs,
    searched: Searched,
    /// Set when the first play starts. Commands that only load playbooks have no run id.
    pub(crate) id: OnceLock<String>,
}

impl Run {
    pub fn new(
        settings: Settings,
        config: Config,
        files: Files,
        inventory: Inventory,
    ) -> Result<Arc<Self>, Diagnostic> {
        let sink = Arc::clone(files.sink());
        let note = move |host: &str, message: &str| {
            sink.emit(Event::Note { verbosity: 1, host: Some(host), message });
        };
        let ansible = Arc::clone(&inventory.plugins().ansible);
        let fact_cache = FactCache::new(&config, &ansible)?;
        if settings.flush_cache {
            let localhost = Text::from("localhost");
            fact_cache.clear(inventory.hosts().chain([&localhost]))?;
        }
        let run = Self {
            modules: Modules::new(ansible),
            connections: Connections::new(note),
            interrupt: Interrupt::default(),
            abort: Abort::default(),
            inventory: LiveInventory::new(inventory, settings.limit.clone()),
            hosts: HostStates::new(fact_cache),
            module_state: ModuleState::default(),
            jobs: Jobs::default(),
            searched: Searched::default(),
            id: OnceLock::new(),
            settings,
            config,
            files,
        };
        let passwords = [&run.settings.connection_password, &run.config.become_password];
        passwords.into_iter().flatten().for_each(|password| run.sink().learn_secret(password));
        run.secrets().learn_variables(&run.settings.extra_vars);
        run.secrets().learn_inventory(&run.inventory.read());
        run.inventory.apply_limit()?;
        run.modules.ansible().add_flags(run.settings.as_flags());
        Ok(Arc::new(run))
    }

    /// The loader of playbooks and roles.
    pub fn library(&self) -> Library<'_> {
        Library {
            files: &self.files,
            config: &self.config,
            catalogue: &self.modules,
            services: self,
            extra_vars: &self.settings.extra_vars,
            bundled: &self.settings.bundled,
        }
    }

    /// Call this before anything about the playbook is printed.
    pub fn learn_playbook_secrets(&self, entries: &[PlaybookEntry]) {
        self.secrets().learn_playbook(entries);
    }

    /// The `T` that modules get from `Context::run_state`, so that a command can fill it
    /// beforehand.
    pub fn module_state<T: RunScoped + Default>(&self) -> Arc<T> {
        self.module_state.states.get()
    }

    /// Whether a module has kept state in memory. Such a run cannot be resumed from the middle.
    pub fn holds_state(&self) -> bool {
        self.module_state.is_used()
    }

    /// Ends the commands and the waits of the tasks that are running.
    pub fn end_running_tasks(&self) {
        self.abort.signal.request();
        self.modules.ansible().end_calls();
        self.connections.terminate_commands();
    }

    /// The work in progress that [`Self::end_running_tasks`] does not end.
    pub fn shielded_work(&self) -> Vec<String> {
        self.abort.shielded_work()
    }

    pub(crate) fn sink(&self) -> &dyn Sink {
        &**self.files.sink()
    }

    pub(crate) fn secrets(&self) -> Secrets<'_> {
        Secrets { sink: self.sink(), searched: &self.searched }
    }

    pub(crate) fn warn(&self, warning: Diagnostic) {
        self.sink().emit(Event::Diagnostic(&warning));
    }

    /// What the run knows about a host. It need not be in the inventory.
    pub(crate) fn host(&self, name: &str) -> Arc<HostState> {
        self.hosts.get(name, &self.config, self.sink())
    }

    pub(crate) fn forks(&self) -> usize {
        self.config.forks.unwrap_or(DEFAULT_FORKS)
    }

    /// `forks`, as far as the limit of open files allows.
    pub(crate) fn hosts_at_once(&self) -> usize {
        self.forks().min(self.connections.most_sessions())
    }

    /// Makes `dir` the playbook's folder. Its `group_vars` and `host_vars` then apply, and local
    /// commands run in it.
    pub(crate) fn enter_folder(&self, dir: &Path) -> Result<(), Diagnostic> {
        if self.inventory.set_playbook_dir(dir, &self.files, &self.config)? {
            self.secrets().learn_inventory(&self.inventory.read());
            // The folder of a bundled playbook means nothing to the user.
            let is_bundled = self.settings.is_bundled(dir);
            self.connections.set_local_directory(if is_bundled { Path::new(".") } else { dir });
        }
        Ok(())
    }

    /// `meta: refresh_inventory`.
    pub(crate) fn reload_inventory(&self) -> Result<(), Diagnostic> {
        self.inventory.reload(&self.files, &self.config)?;
        self.secrets().learn_inventory(&self.inventory.read());
        self.inventory.apply_limit()
    }
}

/// What templates ask of a run.
impl Services for Run {
    fn decrypt(&self, vault_text: &str) -> Result<String, String> {
        self.files
            .decrypt_text(vault_text)
            .map(|text| text.to_string())
            .map_err(|error| error.message)
    }

    fn read_file(&self, path: &Path) -> Result<Vec<u8>, String> {
        self.files.bytes(path).map_err(|error| error.message)
    }

    fn hosts_matching(&self, pattern: &str) -> Result<Vec<Text>, String> {
        self.inventory.read().hosts_matching(pattern).map_err(|error| error.message)
    }

    fn setting(&self, name: &str) -> Option<Value> {
        self.config.setting(name)
    }

    fn evaluated(&self, name: &str, value: &Value) {
        self.secrets().learn_variable(name, value);
    }

    fn learn_secret(&self, secret: &str) {
        self.sink().learn_secret(secret);
    }

    fn ansible(&self) -> Option<&Ansible> {
        Some(self.modules.ansible())
    }

    fn files(&self) -> Option<&Files> {
        Some(&self.files)
    }

    fn warn(&self, message: &str) {
        Self::warn(self, Diagnostic::warning(message));
    }
}
