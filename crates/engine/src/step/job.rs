//! `async` with `poll: 0`.
//!
//! A command or a Python module is left running on the node. A native module runs on the jump host,
//! so it gets a thread, which the run waits for at its end.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use refit_event::{Event, Step};
use refit_host::parallel::STACK_BYTES;
use refit_module::job::{self, JobKind};
use refit_module::{Cause, Context, Definition, Detaching, Engine, Failure, ModuleResult};
use refit_value::Map;
use refit_value::source::Diagnostic;

use super::services::Services;
use crate::report::StepReport;
use crate::resume::{CallJournal, JobJournal, JobProgress};
use crate::run::Run;
use crate::variables::Scope;

/// Starts the job, and returns the result of the task itself.
pub fn start(
    module: &'static Definition,
    arguments: Map,
    scope: &Scope,
    journal: &CallJournal<'_>,
    cx: &Context<'_>,
) -> ModuleResult {
    match module.detaching() {
        Detaching::Refused => Err(unsupported(module)),
        Detaching::ByPlugin => module.call(arguments, cx),
        Detaching::OnNode => {
            let outcome = module.call(arguments, cx)?;
            if outcome.values.get("ansible_job_id").is_some() {
                return Ok(outcome);
            }
            // It had nothing to start, as under `creates` or in check mode.
            let jid = JobKind::Module.new_jid();
            let result = StepReport::from_module(cx.step.clone(), Ok(outcome)).result;
            job::leave_result(&*cx.host()?, &jid, &result)?;
            job::started(&jid)
        }
        Detaching::InBackground => {
            // A host that cannot be reached fails this task, not its job.
            cx.host()?.session()?;
            let mut scope = scope.clone();
            scope.reads = None;
            let background = Background {
                module,
                arguments,
                scope,
                step: cx.step.clone(),
                environment: cx.environment.to_vec(),
                check: cx.check,
                diff: cx.diff,
                deadline: cx.detached.map(|limit| Instant::now() + limit),
                journal: journal.begin_job()?,
            };
            job::started(&background.spawn()?)
        }
    }
}

/// For a task that waits for its job. `async` is only a deadline then, which refit's own modules
/// all take.
pub fn check_awaitable(module: &Definition) -> Result<(), Failure> {
    let is_refused = module.detaching() == Detaching::Refused;
    if is_refused && !module.name().starts_with("refit.") {
        Err(unsupported(module))
    } else {
        Ok(())
    }
}

fn unsupported(module: &Definition) -> Failure {
    Failure::new(format!("This action ({}) does not support async.", module.short_name()))
}

/// Call this after the last play, while the hosts are still connected.
pub fn await_all(run: &Run) {
    run.jobs.note_end_of_plays();
    if let [first, others @ ..] = &run.jobs.running()[..] {
        let more =
            if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        let message = format!("Waiting for {first}{more}, which would end with refit");
        run.sink().emit(Event::Note { verbosity: 0, host: None, message: &message });
    }
    run.jobs.finish().into_iter().for_each(|failure| run.warn(Diagnostic::warning(failure)));
}

/// A call of a module that owns all that it needs.
struct Background {
    module: &'static Definition,
    arguments: Map,
    scope: Scope,
    step: Step,
    environment: Vec<(String, String)>,
    check: bool,
    diff: bool,
    deadline: Option<Instant>,
    journal: JobJournal,
}

impl Background {
    /// Returns the job's id.
    fn spawn(self) -> Result<String, Failure> {
        let (run, jid) = (Arc::clone(&self.scope.run), self.journal.jid.clone());
        if self.journal.earlier == Some(JobProgress::Ended) {
            return Ok(jid);
        }
        run.jobs.begin(&jid, self.name());
        let work = move || {
            let (run, jid) = (Arc::clone(&self.scope.run), self.journal.jid.clone());
            let name = self.name();
            // The run waits for every job, so even one that panics has to end.
            let failure = panic::catch_unwind(AssertUnwindSafe(|| self.run()))
                .unwrap_or_else(|_| Some("refit has a bug".to_owned()));
            drop(self);
            run.jobs.end(&jid, failure.map(|why| format!("{name} failed: {why}")));
        };
        if let Err(error) = thread::Builder::new().stack_size(STACK_BYTES).spawn(work) {
            run.jobs.end(&jid, None);
            return Err(Failure::new(format!("cannot start a thread for the job: {error}")));
        }
        Ok(jid)
    }

    fn name(&self) -> String {
        format!("the job of `{}` on {}", self.step.task.name, self.step.host)
    }

    /// Returns why it failed, if it did.
    fn run(&self) -> Option<String> {
        let run = &self.scope.run;
        // The task's log is closed by now, and the items of a loop would mix their output in it.
        let step = Step { no_log: true, ..self.step.clone() };
        let services = Services::new(&self.scope, &step, &self.arguments, &self.journal);
        let result = self.call(&step, &services);
        if result.is_err() && run.abort.is_requested() {
            return Some("it was interrupted".to_owned());
        }
        let shown = |failure: &Failure| {
            if self.step.no_log {
                "no_log hides the cause".to_owned()
            } else {
                failure.message.clone()
            }
        };
        let failure = result.as_ref().err().map(shown);

        let mut result = StepReport::from_module(step.clone(), result).result;
        if self.journal.earlier.is_some() {
            result.set("changed", true);
        }
        let warnings = services.warnings.take();
        result.extend((!warnings.is_empty()).then(|| ("warnings".into(), warnings.into())));
        let kept = services
            .host(None)
            .and_then(|host| job::leave_result(&*host, &self.journal.jid, &result))
            .and_then(|()| self.journal.end());
        let Err(error) = kept else { return failure };
        let cause = failure.map(|why| format!(" It had failed: {why}")).unwrap_or_default();
        let message = format!("the result of {} is lost: {}.{cause}", self.name(), error.message);
        run.warn(Diagnostic::warning(message));
        None
    }

    /// Every failure is an ordinary one, since it is about the job and not the task that reads it.
    fn call(&self, step: &Step, services: &Services<'_>) -> ModuleResult {
        if self.journal.earlier == Some(JobProgress::Unrepeatable) {
            return Err(Failure::new(
                "the outcome is unknown: refit ended during the job, which is not run again",
            ));
        }
        let run = &self.scope.run;
        let cx = Context {
            step,
            check: self.check,
            diff: self.diff,
            verbosity: run.config.verbosity,
            environment: &self.environment,
            deadline: self.deadline,
            detached: None,
            job_folders: &[],
            templar: self.scope.templar(),
            files: &run.files,
            config: &run.config,
            engine: services,
            journal: &self.journal,
            changed: Cell::new(false),
        };
        self.module.call(self.arguments.clone(), &cx).map_err(|failure| {
            let is_late = cx.time_left(None) == Some(Duration::ZERO);
            let message = if is_late { job::TIMED_OUT.to_owned() } else { failure.message };
            Failure { message, cause: Cause::Failed, ..failure }
        })
    }
}
