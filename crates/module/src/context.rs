//! What a module is given to work with.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use refit_config::Config;
use refit_config::vault::Files;
use refit_event::{Event, Sink, Step};
use refit_host::{Host, Target};
use refit_playbook::Task;
use refit_template::Templar;
use refit_value::source::Diagnostic;
use refit_value::{Map, Value};

use super::job::Jobs;
use super::printed::OutputUse;
use super::{
    Cause, Definition, Failure, Invocation, Journal, ModuleResult, Modules, RunScoped, RunState,
};

/// What a running module can ask of the engine.
pub trait Engine {
    /// The task's own host, or another host of the inventory with the task's `become`.
    fn host(&self, name: Option<&str>) -> Result<Arc<dyn Host>, Failure>;

    /// How the task reaches its host.
    fn target(&self) -> Result<Target, Failure>;

    /// The host behind a variation of [`Self::target`].
    fn host_at(&self, target: &Target) -> Arc<dyn Host>;

    /// The task as it is written.
    fn task(&self) -> Option<&Task>;

    fn output_use(&self) -> OutputUse;

    fn modules(&self) -> &Modules;

    fn templar(&self) -> Templar<'_>;

    /// The engine for a module that an action plugin runs, with its own arguments and host.
    /// `variables` outrank those of [`Self::target_variable`].
    fn for_plugin<'a>(
        &'a self,
        arguments: &'a Map,
        host: Arc<dyn Host>,
        variables: Map,
    ) -> Box<dyn Engine + 'a>;

    /// A variable of the host that the task runs on, which under `delegate_to` is the delegate.
    fn target_variable(&self, name: &str) -> Result<Option<Value>, Failure>;

    /// The task's arguments, rendered.
    fn arguments(&self) -> &Map;

    /// Another module, and the task's `module_defaults` for it.
    fn module(&self, name: &str) -> Result<(&'static Definition, Map), Failure>;

    /// Whether the task's `module_defaults` have an entry for the built-in module of this short
    /// name.
    fn has_defaults_for(&self, name: &str) -> Result<bool, Failure>;

    /// Adds to the result's `warnings`, and tells the run's states.
    fn note_warning(&self, message: &str);

    /// The run's tasks with `poll: 0`.
    fn jobs(&self) -> &Jobs;

    /// Waits. Returns false if a signal ended the task first.
    fn sleep(&self, duration: Duration) -> bool;

    /// Whether a first signal has come. It lets running tasks finish, so one that only waits for
    /// the user should end by itself.
    fn is_interrupted(&self) -> bool;

    /// Announces work that no signal may cut off. Fails if a signal has ended the task already.
    fn raise_shield(&self, what: &str) -> Result<(), Failure>;

    fn lower_shield(&self, what: &str);

    /// The state that modules keep in memory. A run that uses it cannot be resumed from the middle.
    fn run_state(&self) -> &RunState;
}

/// One call of a module: one attempt at one loop item on one host.
pub struct Context<'a> {
    pub step: &'a Step,
    pub check: bool,
    pub diff: bool,
    pub verbosity: u8,
    /// The task's `environment`. `run` and `query` add it to each command.
    pub environment: &'a [(String, String)],
    /// When the task's `timeout` runs out.
    pub deadline: Option<Instant>,
    /// With `async` and `poll: 0`: how long the job may run after the task has returned.
    pub detached: Option<Duration>,
    /// An action plugin's temporary folders, which the job removes at its end.
    pub job_folders: &'a [String],
    pub templar: Templar<'a>,
    /// Reads the user's files on the jump host, vaulted or not.
    pub files: &'a Files,
    pub config: &'a Config,
    pub engine: &'a dyn Engine,
    pub journal: &'a dyn Journal,
    pub changed: Cell<bool>,
}

impl Context<'_> {
    /// The host that the task runs on, as the account that it runs as.
    pub fn host(&self) -> Result<Arc<dyn Host>, Failure> {
        let host = self.engine.host(None)?;
        Ok(self.deadline.map(|deadline| host.until(deadline)).unwrap_or(host))
    }

    /// Another host of the inventory, with this task's `become`. `localhost` is the jump host.
    pub fn connect(&self, name: &str) -> Result<Arc<dyn Host>, Failure> {
        self.engine.host(Some(name))
    }

    /// Every change to a node goes through here. The task counts as changed, and check mode skips
    /// `make`.
    pub fn change<T>(
        &self,
        make: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<Option<T>, Failure> {
        let is_first = !self.changed.replace(true);
        if self.check {
            return Ok(None);
        }
        if is_first {
            self.journal.note_change()?;
        }
        make().map(Some)
    }

    /// Runs work that would do harm if it stopped half-way. No signal ends the commands that it
    /// runs on this thread: refit waits for them, naming `what`, or leaves them running. Timeouts
    /// still apply.
    pub fn shielded<T>(
        &self,
        what: &str,
        work: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.engine.raise_shield(what)?;
        let result = refit_host::shielded(work);
        self.engine.lower_shield(what);
        result
    }

    /// Whether anything has passed [`Self::change`].
    pub fn changed(&self) -> bool {
        self.changed.get()
    }

    /// A variable or fact of the task's host, such as `ansible_facts.pkg_mgr`, if it is defined.
    pub fn variable(&self, expression: &str) -> Result<Option<Value>, Failure> {
        Ok(self.templar.evaluate_if_defined(expression)?)
    }

    /// The lesser of `wanted` and the time until the task's `timeout`.
    pub fn time_left(&self, wanted: Option<Duration>) -> Option<Duration> {
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        left.into_iter().chain(wanted).min()
    }

    /// Fails if the task's `timeout` ends first, or the user ends the task.
    pub fn sleep(&self, duration: Duration) -> Result<(), Failure> {
        if !self.engine.sleep(self.time_left(Some(duration)).unwrap_or(duration)) {
            return Err(Failure::interrupted());
        }
        match self.time_left(None) {
            Some(Duration::ZERO) => Err(Failure::caused_by(Cause::TimedOut, "the task timed out")),
            _ => Ok(()),
        }
    }

    pub fn sink(&self) -> &Arc<dyn Sink> {
        self.files.sink()
    }

    pub fn reporter(&self) -> Reporter {
        Reporter { step: self.step.clone(), sink: Arc::clone(self.sink()) }
    }

    /// Makes a remark or asks a question, which gets a line of its own in every view.
    pub fn progress(&self, message: &str) {
        self.sink().emit(Event::Progress { step: self.step, message });
    }

    /// Says what the module is doing or waiting for now. On a board it replaces the last status.
    pub fn status(&self, message: &str) {
        self.sink().emit(Event::Status { step: self.step, message: Some(message) });
    }

    /// Withdraws the status, when the module goes on to something that it does not announce.
    pub fn clear_status(&self) {
        self.sink().emit(Event::Status { step: self.step, message: None });
    }

    pub fn warn(&self, message: impl Into<String>) {
        let message = message.into();
        self.engine.note_warning(&message);
        self.remark(message);
    }

    /// Shows a warning without adding it to the result's `warnings`.
    pub fn remark(&self, message: String) {
        let warning = Diagnostic::warning(message);
        let task = &self.step.task;
        // A line of a bundled role is nothing that the user can act on.
        let position = task.position.clone().filter(|_| !task.is_bundled);
        self.sink().emit(Event::Diagnostic(&Diagnostic { position, ..warning }));
    }

    /// Hands the work to another module. `arguments` override its `module_defaults`.
    pub fn call_module(&self, name: &str, arguments: &Map) -> ModuleResult {
        let (module, mut all) = self.engine.module(name)?;
        all.update(arguments);
        module.call(all, self)
    }

    /// The `T` that all the tasks of the run share. It is created on first use.
    pub fn run_state<T: RunScoped + Default>(&self) -> Arc<T> {
        self.engine.run_state().get()
    }

    /// The run's own command, to make the next one from.
    pub fn invocation(&self) -> Invocation {
        self.engine.run_state().invocation.get().cloned().unwrap_or_default()
    }

    /// Sets a read-only variable for the whole run: see [`RunState::publish`]. It is not in the
    /// journal, so like [`Self::run_state`] it keeps the run from being resumed in the middle.
    pub fn publish(&self, name: &str, value: impl Into<Value>) {
        self.engine.run_state().publish(name, value.into());
    }
}

/// Reports a step's status from other threads.
#[derive(Clone)]
pub struct Reporter {
    step: Step,
    sink: Arc<dyn Sink>,
}

impl Reporter {
    pub fn status(&self, message: &str) {
        self.sink.emit(Event::Status { step: &self.step, message: Some(message) });
    }
}
