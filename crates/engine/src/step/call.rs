//! One call of a module.

use std::cell::Cell;
use std::time::{Duration, Instant};

use refit_event::secret::values;
use refit_event::{Event, Step};
use refit_module::job::JobKind;
use refit_module::{Cause, Context, Definition, Effect, Failure, Work};
use refit_playbook::{Keyword, Task};
use refit_value::source::Diagnostic;
use refit_value::{Map, Value, map};

use super::services::Services;
use super::{arguments, invocation};
use crate::report::StepReport;
use crate::resume::{CallJournal, RunNotes, StepWriter};
use crate::run::Run;
use crate::variables::{Resolver, Scope};

/// A module with its arguments and keywords. They are rendered once for all the attempts of
/// `until`.
pub struct Call {
    module: &'static Definition,
    arguments: Map,
    environment: Vec<(String, String)>,
    check: bool,
    diff: bool,
    timeout: Option<Duration>,
    job: Option<Job>,
}

/// `async`.
#[derive(Clone, Copy)]
struct Job {
    limit: Duration,
    /// `poll: 0`: the task does not wait for the job.
    is_detached: bool,
}

impl Call {
    pub fn prepare(
        task: &Task,
        module: &Value,
        scope: &Scope,
        resolver: &Resolver<'_>,
    ) -> Result<Self, Diagnostic> {
        let run = &scope.run;
        let name = resolver.read::<String>("action", Some(module))?.unwrap_or_default();
        let module = run.modules.definition(&name)?;
        let poll = resolver.read::<Duration>("poll", task.poll.as_ref())?;
        let job = resolver.limit("async", task.async_limit.as_ref())?;
        let job =
            job.map(|limit| Job { limit, is_detached: poll.is_some_and(|poll| poll.is_zero()) });
        let check = resolver.flag(Keyword::CheckMode, run.settings.check)?;
        let timeout = resolver
            .get(Keyword::Timeout)?
            .unwrap_or(Duration::from_secs(run.config.task_timeout.into()));
        let timeout = Some(timeout).filter(|timeout| !timeout.is_zero());
        let render = || arguments::render(task, module, scope, &resolver.templar);
        let arguments = refit_python::until(timeout.map(|it| Instant::now() + it), render).0?;
        match scope.host.as_ref().filter(|_| module.traits.sets_variables) {
            Some(host) => run.secrets().learn_variables_of(&host.name, &arguments),
            None => run.secrets().learn_variables(&arguments),
        }
        let environment = arguments::environment(task, module, &resolver.templar)?;
        run.secrets().learn_variables(&environment.iter().cloned().collect());
        Ok(Self {
            module,
            arguments,
            environment,
            check,
            diff: resolver.flag(Keyword::Diff, run.config.diff_always)?,
            timeout,
            job,
        })
    }

    pub fn run(&self, scope: &Scope, step: &Step, writer: &StepWriter<'_>) -> StepReport {
        let journal = CallJournal::begin(writer, step, &self.arguments);
        if self.module.traits.work == Work::OnJumpHost {
            journal.uses_jump_host();
        }
        let report = self.invoke(scope, step, &journal);
        // The task copies the modes of its sources, so a resume has to compare those too.
        if (self.module.traits.copies_modes)(&self.arguments) {
            scope.reads.iter().for_each(|reads| reads.modes());
        }
        journal.end();
        report
    }

    fn invoke(&self, scope: &Scope, step: &Step, journal: &CallJournal<'_>) -> StepReport {
        let (run, services) = (&scope.run, Services::new(scope, step, &self.arguments, journal));
        let awaited_job = self.job.filter(|job| !job.is_detached);
        let accepted = awaited_job.map_or(Ok(()), |_| super::job::check_awaitable(self.module));
        let awaited_job = awaited_job.filter(|_| accepted.is_ok());
        let timeout = self.timeout.into_iter().chain(awaited_job.map(|job| job.limit)).min();
        run.sink().emit(Event::StepStarted { step, timeout });
        let context = Context {
            step,
            check: self.check,
            diff: self.diff,
            verbosity: run.config.verbosity,
            environment: &self.environment,
            deadline: timeout.map(|timeout| Instant::now() + timeout),
            detached: self.job.filter(|job| job.is_detached).map(|job| job.limit),
            job_folders: &[],
            templar: scope.templar(),
            files: &run.files,
            config: &run.config,
            engine: &services,
            journal,
            changed: Cell::new(false),
        };
        let waited = accepted.and_then(|()| journal.await_earlier_commands(&context));
        let (result, plugin_timed_out) = refit_python::until(context.deadline, || {
            waited.and_then(|()| match context.detached {
                Some(_) => {
                    super::job::start(self.module, self.arguments.clone(), scope, journal, &context)
                }
                None => self.module.call(self.arguments.clone(), &context),
            })
        });
        // A module cannot tell a wait that a signal cut short from one that ran out.
        let result = result.map_err(|failure| match failure.cause {
            Cause::Failed | Cause::TimedOut if services.was_interrupted.get() => {
                Failure::interrupted().with_all(*failure.values)
            }
            Cause::Failed | Cause::Playbook(_) if plugin_timed_out => {
                Failure { cause: Cause::TimedOut, ..failure }
            }
            _ => failure,
        });
        let mut report = StepReport::from_module(step.clone(), result);
        invocation::settle(&mut report, self.module, &self.arguments, scope);
        let mut warnings = refit_python::take_warnings();
        warnings.extend(services.warnings.take());
        if !warnings.is_empty() {
            report
                .result
                .entry("warnings".into())
                .or_insert_with(|| warnings.into_iter().collect());
        }
        if !self.diff {
            report.diffs.clear();
        }
        if report.says("timedout") && context.time_left(None) == Some(Duration::ZERO) {
            let seconds = timeout.unwrap_or_default().as_secs();
            if timeout == self.timeout {
                let message = format!("Task failed: Timed out after {seconds} second(s).");
                report
                    .result
                    .update(&map! { "msg" => message, "timedout" => map! { "period" => seconds } });
            } else {
                // Unlike a `timeout`, this is an ordinary failure, to which `failed_when` and
                // `until` apply.
                report.result.take("timedout");
                report.result.set(
                    "msg",
                    format!("async task did not complete within the requested time - {seconds}s"),
                );
            }
        } else if awaited_job.is_some() {
            let jid = JobKind::Module.new_jid();
            let job = map! { "started" => true, "finished" => true, "ansible_job_id" => jid };
            report.result.update(&job);
        }
        report
    }
}

/// Learns the secrets in those parts of a result that later tasks can read.
pub fn learn_secrets(run: &Run, task: &Task, report: &StepReport) {
    let StepReport { step, effect, .. } = report;
    let mut found = match effect {
        Some(Effect::SetVariables { variables, .. } | Effect::IncludeVariables(variables)) => {
            run.secrets().learn_set(&step.host, variables, step.no_log);
            Vec::new()
        }
        Some(Effect::Facts(facts)) if task.register.is_none() => {
            values::in_data(&Value::Map(facts.clone()))
        }
        _ => Vec::new(),
    };
    if let Some(name) = &task.register {
        let result = &report.registered();
        found.extend(values::in_registered(name, result));
        if step.no_log {
            found.extend(values::in_hidden_result(result));
        }
    }
    run.sink().learn_secrets(found);
}
