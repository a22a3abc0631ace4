//! What a module is given to work with.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use refit_config::Config;
use refit_config::vault::Files;
use refit_event::{Event, Sink, Step};
use refit_host::Host;
use refit_template::Templar;
use refit_value::source::Diagnostic;
use refit_value::{Map, Value};

use super::{
    Cause, Definition, Failure, Found, ModuleResult, Name, Purpose, RunScoped, RunState, Ticket,
};

/// The engine's side of one step.
pub trait Engine {
    /// The task's own host, or another of the inventory with the task's `become`.
    fn host(&self, name: Option<&str>) -> Result<Arc<dyn Host>, Failure>;

    /// A variable of the host that the task runs on, which under `delegate_to` is the delegate.
    fn target_variable(&self, name: &str) -> Result<Option<Value>, Failure>;

    /// The task's arguments, rendered.
    fn arguments(&self) -> &Map;

    /// Another module, and the task's `module_defaults` for it.
    fn module(&self, name: &str) -> Result<(&'static Definition, Map), Failure>;

    /// Whether the task's `module_defaults` have an entry under that name of one of Ansible's modules.
    fn has_defaults_for(&self, name: &str) -> Result<bool, Failure>;

    /// For the result's `warnings`.
    fn note_warning(&self, message: &str);

    /// Notes in the journal that the step is about to change something.
    fn note_change(&self) -> Result<(), Failure>;

    /// For the step's next command. The node keeps that command until the step's result is safe.
    fn ticket(&self, host: &Arc<dyn Host>, purpose: Purpose<'_>) -> Result<Ticket, Failure>;

    /// Whether an earlier life of the run began a command for this step, and did not see its end.
    fn resumes_command(&self) -> bool;

    /// Keeps what the step found before it acted. A resumed run gets the first finding back.
    fn remember(&self, found: String) -> Result<String, Failure>;

    /// Whether the file has an edit that the step made in an earlier life of the run.
    fn finds_edit(&self, file: &Found<'_>) -> Result<bool, Failure>;

    /// Notes an edit before the node gets it. One that `accumulates` would change its own result.
    fn begin_edit(&self, file: &Found<'_>, after: &[u8], accumulates: bool) -> Result<(), Failure>;

    /// Notes that the node has made that edit, or has refused it.
    fn end_edit(&self, was_made: bool) -> Result<(), Failure>;

    /// Notes a random name before the step makes something under it.
    fn note_name(&self, subject: &str, name: &str) -> Result<(), Failure>;

    /// The latest that an earlier life of the run noted for the step.
    fn earlier_name(&self, subject: &str) -> Option<Name>;

    /// Waits, and says whether the user lets the step go on.
    fn sleep(&self, duration: Duration) -> bool;

    /// Notes that the step begins `what`, which must not be cut off. Fails if the user has ended
    /// the step already.
    fn raise_shield(&self, what: &str) -> Result<(), Failure>;

    fn lower_shield(&self, what: &str);

    fn run_state(&self) -> &RunState;
}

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
    pub templar: Templar<'a>,
    /// Reads the user's files on the jump host, vaulted or not.
    pub files: &'a Files,
    pub config: &'a Config,
    pub engine: &'a dyn Engine,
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

    /// The gate that every change passes: the step counts as changed, and check mode skips `make`.
    pub fn change<T>(
        &self,
        make: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<Option<T>, Failure> {
        let is_first = !self.changed.replace(true);
        if self.check {
            return Ok(None);
        }
        if is_first {
            self.engine.note_change()?;
        }
        make().map(Some)
    }

    /// For work that does harm if it stops half-way. No signal ends the commands that it runs on
    /// this thread: refit waits for `what`, or leaves it running. Their timeouts still hold.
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

    /// The time that is left of `wanted` and of the task's `timeout`, whichever is less.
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

    /// Says what a long module is doing or waiting for.
    pub fn progress(&self, message: &str) {
        self.sink().emit(Event::Progress { step: self.step, message });
    }

    pub fn warn(&self, message: impl Into<String>) {
        let message = message.into();
        self.engine.note_warning(&message);
        self.remark(message);
    }

    /// A warning that is shown, and is not among the result's `warnings`.
    pub fn remark(&self, message: String) {
        let warning = Diagnostic::warning(message);
        let position = self.step.task.position.clone();
        self.sink().emit(Event::Diagnostic(&Diagnostic { position, ..warning }));
    }

    /// Hands the work to another module, with `arguments` over its `module_defaults`.
    pub fn call_module(&self, name: &str, arguments: &Map) -> ModuleResult {
        let (module, mut all) = self.engine.module(name)?;
        all.update(arguments);
        module.call(all, self)
    }

    /// The run's one `T`, made on first use.
    pub fn run_state<T: RunScoped + Default>(&self) -> Arc<T> {
        self.engine.run_state().get()
    }

    /// Sets a read-only variable for the whole run: see [`RunState::publish`]. It is not in the
    /// journal, so like [`Self::run_state`] it keeps the run from being resumed in the middle.
    pub fn publish(&self, name: &str, value: impl Into<Value>) {
        self.engine.run_state().publish(name, value.into());
    }
}

/// Reports a step's progress from other threads.
#[derive(Clone)]
pub struct Reporter {
    step: Step,
    sink: Arc<dyn Sink>,
}

impl Reporter {
    pub fn progress(&self, message: &str) {
        self.sink.emit(Event::Progress { step: &self.step, message });
    }
}
