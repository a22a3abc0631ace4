//! What all the plays of a run share.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use parking_lot::{Mutex, RwLock};
use refit_config::Config;
use refit_config::schedule::{Postponement, Timetable};
use refit_config::vault::Files;
use refit_event::{Event, Sink, Tally};
use refit_host::Connections;
use refit_inventory::Inventory;
use refit_module::{Modules, RunState};
use refit_playbook::{Library, PlaybookEntry};
use refit_value::source::{Diagnostic, Problem};
use refit_value::{Map, Text};

use super::flow::{self, Addition, Halt};
use super::variables::{FactCache, HostState};
use super::{Interrupt, Replay, Settings};

/// How many hosts work at once, unless `forks` says otherwise.
const DEFAULT_FORKS: usize = 200;

pub struct Run {
    pub settings: Settings,
    pub config: Config,
    pub files: Files,
    pub modules: Modules,
    /// The first request to stop: running tasks finish, and nothing new starts.
    pub interrupt: Interrupt,
    /// The second: running tasks end too.
    pub(super) abort: Interrupt,
    /// What not even that ends, as "kubeadm on cp1".
    pub(super) shielded: Mutex<Vec<String>>,
    pub connections: Connections,
    pub(super) inventory: RwLock<Inventory>,
    /// What tasks added to the inventory, to be added again when it is read again.
    pub(super) additions: Mutex<Vec<Addition>>,
    /// The folder of the play that is running.
    pub(super) playbook_dir: RwLock<PathBuf>,
    /// The hosts that `--limit` allows.
    limit: RwLock<Option<HashSet<Text>>>,
    hosts: RwLock<IndexMap<Text, Arc<HostState>>>,
    pub(super) fact_cache: FactCache,
    pub(super) record: OnceLock<Record>,
    pub(super) module_state: RunState,
    pub(super) timetable: Arc<Timetable>,
    pub(super) tasks_started: AtomicU64,
    /// `--start-at-task` has not found its task yet.
    pub(super) seeking_start: AtomicBool,
    pub(super) stepping: AtomicBool,
    /// The bundled playbooks and roles that tags have left out, each of which is reported once.
    pub(super) left_out: Mutex<HashSet<String>>,
    /// What `set_stats` gave, by host, and for the run under `_run`.
    pub(super) stats: Mutex<Map>,
}

/// Where a run's results are kept.
pub struct Record {
    pub run_id: String,
    pub replay: Replay,
}

pub struct Ending {
    /// Absent when an error ended the run.
    pub recap: Option<Vec<(Text, Tally)>>,
    /// The hosts that failed or could not be reached.
    pub lost: Vec<Text>,
    pub stats: Map,
    pub exit_code: u8,
}

impl Ending {
    const HOSTS_FAILED: u8 = 2;
    pub const HOSTS_UNREACHABLE: u8 = 4;
    pub const DRIFTED: u8 = 10;
    pub const LOCKED: u8 = 11;
    pub const OUTSIDE_WINDOW: u8 = 12;
    pub const PAST_DEADLINE: u8 = 13;
    /// The run succeeded, but a file or a notification that should say so failed.
    pub const UNTOLD: u8 = 14;
    pub const INTERRUPTED: u8 = 99;

    /// The end of a run that never started.
    pub fn unstarted(exit_code: u8) -> Self {
        Self { recap: None, lost: Vec::new(), stats: Map::new(), exit_code }
    }

    /// Whether the run was stopped from outside, with work left.
    pub fn is_cut_short(exit_code: u8) -> bool {
        matches!(exit_code, Self::INTERRUPTED | Self::OUTSIDE_WINDOW | Self::PAST_DEADLINE)
    }

    /// Whether every task has run that was meant to.
    pub fn is_complete(exit_code: u8) -> bool {
        matches!(exit_code, 0 | Self::DRIFTED | Self::UNTOLD)
    }

    /// Ansible's exit code for an error that ends the run.
    pub fn exit_code_for(error: &Diagnostic) -> u8 {
        match error.problem {
            Problem::Syntax | Problem::Unsupported | Problem::MissingModule => 4,
            Problem::Invalid | Problem::Missing | Problem::Warning => 1,
        }
    }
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
        let module_state = RunState::default();
        let run = Self {
            modules: Modules::new(&config, files.sink()),
            interrupt: Interrupt::default(),
            abort: Interrupt::default(),
            shielded: Mutex::default(),
            connections: Connections::new(note),
            inventory: RwLock::new(inventory),
            additions: Mutex::default(),
            playbook_dir: RwLock::default(),
            limit: RwLock::default(),
            hosts: RwLock::default(),
            fact_cache: FactCache::new(&config, settings.flush_cache)?,
            record: OnceLock::new(),
            timetable: module_state.get(),
            module_state,
            tasks_started: AtomicU64::new(0),
            seeking_start: settings.start_at_task.is_some().into(),
            stepping: settings.step.into(),
            left_out: Mutex::default(),
            stats: Mutex::default(),
            settings,
            config,
            files,
        };
        run.learn_starting_secrets();
        run.apply_limit()?;
        Ok(Arc::new(run))
    }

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

    /// Runs the playbooks in turn, until one leaves a host failed.
    pub fn play(self: &Arc<Self>, playbooks: &[Vec<PlaybookEntry>], record: Record) -> Ending {
        let replay = &self.record.get_or_init(|| record).replay;
        self.tasks_started.store(replay.last_number(), Ordering::Relaxed);
        let mut halt = None;
        for entries in playbooks {
            halt = flow::run_entries(self, entries).err();
            if halt.is_some() || self.hosts.read().values().any(|host| host.is_lost()) {
                break;
            }
        }
        let ending = self.ending(halt);
        if Ending::is_complete(ending.exit_code) {
            replay.doubts().into_iter().for_each(|doubt| self.warn(doubt));
        }
        self.module_state.finish(ending.exit_code == 0, self.sink());
        replay.finish(Ending::is_complete(ending.exit_code));
        self.connections.close();
        ending
    }

    /// Whether a module keeps something in memory, without which the run cannot go on.
    pub fn holds_state(&self) -> bool {
        self.replay().is_ok_and(Replay::holds_state)
    }

    pub(super) fn replay(&self) -> Result<&Replay, Diagnostic> {
        let replay = self.record.get().map(|record| &record.replay);
        replay.ok_or_else(|| Diagnostic::invalid("the run has no journal"))
    }

    /// Ends the commands and the waits of the tasks that are running.
    pub fn end_running_tasks(&self) {
        self.abort.request();
        self.connections.terminate_commands();
    }

    /// The work under way that [`Self::end_running_tasks`] spares.
    pub fn shielded_work(&self) -> Vec<String> {
        self.shielded.lock().clone()
    }

    fn ending(&self, halt: Option<Halt>) -> Ending {
        let hosts = self.hosts.read();
        let lost: Vec<_> = hosts.values().filter(|host| host.is_lost()).collect();
        let mut recap: Vec<_> =
            hosts.values().map(|host| (host.name.clone(), host.tally())).collect();
        recap.retain(|(_, tally)| *tally != Tally::default());
        recap.sort_by(|(left, _), (right, _)| left.cmp(right));
        let (recap, exit_code) = match halt {
            Some(Halt::Error(error)) => {
                self.sink().emit(Event::Diagnostic(&error));
                (None, Ending::exit_code_for(&error))
            }
            _ if self.interrupt.is_requested() => (Some(recap), Ending::INTERRUPTED),
            Some(Halt::TooManyFailed) => (Some(recap), Ending::HOSTS_FAILED),
            _ if lost.iter().any(|host| host.is_unreachable()) => {
                (Some(recap), Ending::HOSTS_UNREACHABLE)
            }
            _ if !lost.is_empty() => (Some(recap), Ending::HOSTS_FAILED),
            _ => match self.timetable.stopped() {
                Some(Postponement::Window(_)) => (Some(recap), Ending::OUTSIDE_WINDOW),
                Some(Postponement::Deadline(_)) => (Some(recap), Ending::PAST_DEADLINE),
                None => (Some(recap), 0),
            },
        };
        if let Some(name) = self.settings.start_at_task.as_ref().filter(|_| self.is_seeking_start())
        {
            self.warn(Diagnostic::warning(format!("--start-at-task: no task is named \"{name}\"")));
        }
        let lost = lost.iter().map(|host| host.name.clone()).collect();
        Ending { recap, lost, stats: self.stats.lock().clone(), exit_code }
    }

    pub(super) fn is_seeking_start(&self) -> bool {
        self.seeking_start.load(Ordering::Relaxed)
    }

    pub(super) fn sink(&self) -> &dyn Sink {
        &**self.files.sink()
    }

    pub(super) fn warn(&self, warning: Diagnostic) {
        self.sink().emit(Event::Diagnostic(&warning));
    }

    /// What the run knows about a host. It need not be in the inventory.
    pub(super) fn host(&self, name: &str) -> Arc<HostState> {
        if let Some(host) = self.hosts.read().get(name) {
            return Arc::clone(host);
        }
        let host = HostState::new(name.into());
        if let Some(facts) = self.fact_cache.read(name) {
            host.add_facts(&facts, &self.config);
        }
        Arc::clone(self.hosts.write().entry(name.into()).or_insert_with(|| Arc::new(host)))
    }

    pub(super) fn forks(&self) -> usize {
        self.config.forks.unwrap_or(DEFAULT_FORKS)
    }

    /// `forks`, as far as the limit of open files allows.
    pub(super) fn hosts_at_once(&self) -> usize {
        self.forks().min(self.connections.most_sessions())
    }

    /// Makes `dir` the folder of the playbook, whose `group_vars` and `host_vars` then apply.
    pub(super) fn enter_folder(&self, dir: &Path) -> Result<(), Diagnostic> {
        if *self.playbook_dir.read() != dir {
            dir.clone_into(&mut self.playbook_dir.write());
            self.inventory.write().add_playbook_dir(dir, &self.files)?;
            self.learn_inventory_secrets();
            // A bundled playbook has no folder that means anything to the user.
            let is_bundled = self.settings.is_bundled(dir);
            self.connections.set_local_directory(if is_bundled { Path::new(".") } else { dir });
        }
        Ok(())
    }

    pub(super) fn reload_inventory(&self) -> Result<(), Diagnostic> {
        let sources = self.inventory.read().sources().to_vec();
        let mut inventory = Inventory::load(&sources, &self.files, &self.config, self.sink())?;
        inventory.add_playbook_dir(&self.playbook_dir.read(), &self.files)?;
        self.additions.lock().iter().for_each(|addition| addition.repeat(&mut inventory));
        *self.inventory.write() = inventory;
        self.learn_inventory_secrets();
        self.apply_limit()
    }

    /// Works out `--limit` again, as a change to the inventory requires.
    pub(super) fn apply_limit(&self) -> Result<(), Diagnostic> {
        let limit = self.settings.limit.as_deref().map(|limit| self.inventory.read().limit(limit));
        *self.limit.write() = limit.transpose()?;
        Ok(())
    }

    /// The hosts that the patterns name and `--limit` allows.
    pub(super) fn select(&self, patterns: &[String]) -> Result<Vec<Text>, Diagnostic> {
        let mut selection = self.inventory.read().select_any(patterns)?;
        for pattern in &selection.unmatched {
            self.warn(Diagnostic::warning(format!(
                "Could not match supplied host pattern, ignoring: {pattern}"
            )));
        }
        if let Some(allowed) = &*self.limit.read() {
            selection.hosts.retain(|host| allowed.contains(host));
        }
        Ok(selection.hosts)
    }
}
