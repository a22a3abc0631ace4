//! One call of a module, through the journal.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

use super::{Execution, Resolver, StepReport, target};
use crate::engine::variables::Scope;
use crate::engine::{Recalled, Record};
use crate::event::{Event, Step};
use crate::host::Host;
use crate::map;
use crate::modules::{Context, Definition, Engine, Failure, RunState};
use crate::playbook::Keyword;
use crate::source::Diagnostic;
use crate::value::{Map, Value};

/// All that is rendered once, for every attempt.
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

impl Execution<'_> {
    pub(super) fn prepare_call(
        &self,
        name: &Value,
        scope: &Scope,
        resolver: &Resolver<'_>,
    ) -> Result<Call, Diagnostic> {
        let run = &scope.run;
        let name = resolver.read::<String>("action", Some(name))?.unwrap_or_default();
        let module = run.modules.definition(&name)?;
        let poll = resolver.read::<Duration>("poll", self.task.poll.as_ref())?;
        let job = resolver.limit("async", self.task.async_limit.as_ref())?;
        let job =
            job.map(|limit| Job { limit, is_detached: poll.is_some_and(|poll| poll.is_zero()) });
        let check = resolver.flag(Keyword::CheckMode, run.settings.check)?;
        if job.is_some() && check {
            return Err(Diagnostic::invalid("check mode and async cannot be used on same task."));
        }
        if job.is_some_and(|job| job.is_detached) {
            module.check_detach()?;
        }
        let timeout =
            resolver.get(Keyword::Timeout)?.unwrap_or(Duration::from_secs(run.config.task_timeout));
        let arguments = self.arguments(module, &resolver.templar)?;
        run.learn_secrets(&arguments);
        Ok(Call {
            module,
            arguments,
            environment: self.environment(module, resolver)?,
            check,
            diff: resolver.flag(Keyword::Diff, run.config.diff_always)?,
            timeout: Some(timeout).filter(|timeout| !timeout.is_zero()),
            job,
        })
    }

    pub(super) fn call(&self, call: &Call, scope: &Scope, step: &Step) -> StepReport {
        let Some(record) = scope.run.record.get() else {
            return StepReport::from_failure(step.clone(), Failure::new("the run has no journal"));
        };
        let item = step.item.as_ref().map_or(0, |item| item.index);
        let key = format!(
            "{}/{}/{}/{item}/{}",
            step.host,
            self.ordinal,
            call.module.name(),
            step.attempt
        );
        let engine = StepEngine {
            scope,
            step,
            record,
            key,
            host: RefCell::default(),
            commands: RefCell::default(),
        };
        let report = match record.journal.recall(&engine.key) {
            Recalled::Finished(result) => StepReport::new(step.clone(), result),
            recalled => {
                let mut report = engine.invoke(call);
                if recalled == Recalled::ChangeBegun {
                    report.result.set("changed", true);
                }
                self.learn_result_secrets(scope, &report.result);
                engine.keep(report)
            }
        };
        StepReport { effect: call.module.effect, ..report }
    }

    fn learn_result_secrets(&self, scope: &Scope, result: &Map) {
        match (&self.task.register, result.get("ansible_facts")) {
            (Some(name), _) => scope.run.learn_named_secrets(name, &result.clone().into()),
            (None, Some(facts)) => scope.run.learn_named_secrets("", facts),
            (None, None) => {}
        }
    }
}

struct StepEngine<'a> {
    scope: &'a Scope,
    step: &'a Step,
    record: &'a Record,
    key: String,
    host: RefCell<Option<Arc<dyn Host>>>,
    /// The commands that their nodes keep until the result is in the journal.
    commands: RefCell<Vec<(Arc<dyn Host>, String)>>,
}

impl StepEngine<'_> {
    fn invoke(&self, call: &Call) -> StepReport {
        let (run, step) = (&self.scope.run, self.step);
        let awaited_job = call.job.filter(|job| !job.is_detached);
        let timeout = call.timeout.into_iter().chain(awaited_job.map(|job| job.limit)).min();
        run.sink().emit(Event::StepStarted { step, timeout });
        let context = Context {
            step,
            check: call.check,
            diff: call.diff,
            verbosity: run.config.verbosity,
            environment: &call.environment,
            deadline: timeout.map(|timeout| Instant::now() + timeout),
            detached: call.job.filter(|job| job.is_detached).map(|job| job.limit),
            templar: self.scope.templar(),
            files: &run.files,
            config: &run.config,
            engine: self,
            changed: Cell::new(false),
        };
        let mut report = StepReport::from_module(
            step.clone(),
            call.module.call(call.arguments.clone(), &context),
        );
        if !call.diff {
            report.diffs.clear();
        }
        if report.says("timedout") && context.time_left(None) == Some(Duration::ZERO) {
            let seconds = timeout.unwrap_or_default().as_secs();
            if timeout == call.timeout {
                let message = format!("Task failed: Timed out after {seconds} second(s).");
                report
                    .result
                    .update(&map! { "msg" => message, "timedout" => map! { "period" => seconds } });
            } else {
                // Unlike a `timeout`, this is a failure that `failed_when` and `until` get to judge.
                report.result.take("timedout");
                report.result.set(
                    "msg",
                    format!("async task did not complete within the requested time - {seconds}s"),
                );
            }
        } else if awaited_job.is_some() {
            let job =
                map! { "started" => true, "finished" => true, "ansible_job_id" => self.id(&[]) };
            report.result.update(&job);
        }
        report
    }

    /// Journals the result. Only then may the nodes forget the commands behind it.
    fn keep(&self, mut report: StepReport) -> StepReport {
        if let Err(error) = self.record.journal.record(&self.key, &report.result) {
            let lost = Diagnostic::invalid(format!("cannot write the run's journal: {error}"));
            report.result.update(&map! { "failed" => true, "msg" => &lost.message });
            return StepReport { diagnostic: Some(lost), ..report };
        }
        self.commands.take().iter().for_each(|(host, id)| host.acknowledge(id));
        report
    }

    fn id(&self, argv: &[String]) -> String {
        let mut hash = Sha256::new();
        let count = self.commands.borrow().len().to_string();
        for part in [&self.record.run_id, &self.key, &count].into_iter().chain(argv.first()) {
            hash.update(part);
            hash.update([0]);
        }
        hex::encode(&hash.finalize()[..16])
    }
}

impl Engine for StepEngine<'_> {
    fn host(&self, name: Option<&str>) -> Result<Arc<dyn Host>, Failure> {
        let connect = |name| {
            Ok::<_, Failure>(self.scope.run.connections.host(&target::of(self.scope, name)?))
        };
        if name.is_some() {
            return connect(name);
        }
        let known = self.host.borrow().clone();
        let host = known.map_or_else(|| connect(self.step.delegate.as_deref()), Ok)?;
        self.host.replace(Some(Arc::clone(&host)));
        Ok(host)
    }

    fn target_variable(&self, name: &str) -> Result<Option<Value>, Failure> {
        let delegate = self.step.delegate.as_deref().map(|name| self.scope.for_host(name));
        let delegate = delegate.transpose()?;
        let scope = delegate.as_ref().unwrap_or(self.scope);
        Ok(scope.defined(name).map(|value| scope.templar().render(&value)).transpose()?)
    }

    fn note_change(&self) -> Result<(), Failure> {
        let noted = self.record.journal.note_change(&self.key);
        noted.map_err(|error| Failure::new(format!("cannot write the run's journal: {error}")))
    }

    fn command_id(&self, host: &Arc<dyn Host>, argv: &[String]) -> String {
        let id = self.id(argv);
        self.commands.borrow_mut().push((Arc::clone(host), id.clone()));
        id
    }

    fn sleep(&self, duration: Duration) -> bool {
        self.scope.run.abort.sleep(duration)
    }

    fn run_state(&self) -> &RunState {
        &self.scope.run.module_state
    }
}
