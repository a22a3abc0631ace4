//! One call of a module, through the journal.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use refit_event::secret::values;
use refit_event::{Event, Step};
use refit_host::{Host, Route};
use refit_module::{
    Cause, Context, Definition, Effect, Engine, Failure, Found, Name, Purpose, RunState, Ticket,
};
use refit_playbook::Keyword;
use refit_value::map;
use refit_value::source::Diagnostic;
use refit_value::{Map, Value};

use super::arguments::rendered_defaults;
use super::{Execution, Resolver, StepReport, target};
use crate::replay::{Leg, Replay, new_id};
use crate::variables::Scope;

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
        let timeout = resolver
            .get(Keyword::Timeout)?
            .unwrap_or(Duration::from_secs(run.config.task_timeout.into()));
        let arguments = self.arguments(module, scope, &resolver.templar)?;
        run.learn_secrets(&arguments);
        let environment = self.environment(module, resolver)?;
        run.learn_secrets(&environment.iter().cloned().collect());
        Ok(Call {
            module,
            arguments,
            environment,
            check,
            diff: resolver.flag(Keyword::Diff, run.config.diff_always)?,
            timeout: Some(timeout).filter(|timeout| !timeout.is_zero()),
            job,
        })
    }

    pub(super) fn call(
        &self,
        call: &Call,
        scope: &Scope,
        step: &Step,
        leg: &Leg<'_>,
    ) -> StepReport {
        let engine = StepEngine {
            scope,
            step,
            leg,
            arguments: &call.arguments,
            host: RefCell::default(),
            warnings: RefCell::default(),
            was_woken: Cell::new(false),
            is_on_jump_host: Cell::new(call.module.name() == "ansible.builtin.fetch"),
            local_work: Cell::default(),
        };
        let mut report = engine.invoke(call);
        if call.arguments.get("mode").and_then(Value::as_str) == Some("preserve") {
            scope.reads.iter().for_each(|reads| reads.modes());
        }
        if let Some((began, replay)) = engine.local_work.get().zip(scope.run.replay().ok()) {
            replay.end_local_work(began);
        }
        if let Err(reason) = self.turn.verdict() {
            // The module may have taken it for a failure that it can live with.
            report = StepReport::from_failure(step.clone(), reason.into());
        } else if leg.has_changed() {
            report.result.set("changed", true);
        }
        let report = StepReport { effect: call.module.effect, ..report };
        scope.run.sink().learn_secrets(self.secrets_in(&report));
        report
    }

    /// Those in what later tasks can use.
    fn secrets_in(&self, report: &StepReport) -> Vec<String> {
        let StepReport { result, step, effect, .. } = report;
        let sets_variables = matches!(effect, Effect::SetsVariables | Effect::IncludesVariables);
        let mut found = match result.get("ansible_facts") {
            Some(facts) if sets_variables && step.no_log => values::in_hidden_variables(facts),
            Some(facts) if sets_variables => values::in_variable("", facts),
            Some(facts) if self.task.register.is_none() => values::in_data(facts),
            _ => Vec::new(),
        };
        if let Some(name) = &self.task.register {
            found.extend(values::in_registered(name, result));
            if step.no_log {
                found.extend(values::in_hidden_result(result));
            }
        }
        found
    }
}

struct StepEngine<'a> {
    scope: &'a Scope,
    step: &'a Step,
    leg: &'a Leg<'a>,
    arguments: &'a Map,
    host: RefCell<Option<Arc<dyn Host>>>,
    /// The user has cut one of the step's waits short.
    was_woken: Cell<bool>,
    is_on_jump_host: Cell<bool>,
    /// When it began to change the jump host.
    local_work: Cell<Option<SystemTime>>,
    warnings: RefCell<Vec<String>>,
}

impl StepEngine<'_> {
    fn begin_work(&self) {
        if self.is_on_jump_host.get() && self.local_work.get().is_none() {
            self.local_work.set(self.scope.run.replay().ok().map(Replay::begin_local_work));
        }
    }

    fn on_host(&self, what: &str) -> String {
        format!("{what} on {}", self.step.delegate.as_ref().unwrap_or(&self.step.host))
    }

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
        let at_rest = self.leg.await_earlier_commands(&context);
        let result = at_rest.and_then(|()| call.module.call(call.arguments.clone(), &context));
        // To a module, a wait that was cut short looks like one that ran out.
        let result = result.map_err(|failure| match failure.cause {
            Cause::Failed | Cause::TimedOut if self.was_woken.get() => {
                Failure::interrupted().with_all(*failure.values)
            }
            _ => failure,
        });
        let mut report = StepReport::from_module(step.clone(), result);
        let warnings = self.warnings.take();
        if !warnings.is_empty() {
            report.result.entry("warnings".into()).or_insert_with(|| warnings.into());
        }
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
            let job = map! { "started" => true, "finished" => true, "ansible_job_id" => new_id() };
            report.result.update(&job);
        }
        report
    }
}

impl Engine for StepEngine<'_> {
    fn host(&self, name: Option<&str>) -> Result<Arc<dyn Host>, Failure> {
        let connect = |name| {
            let target = target::of(self.scope, name)?;
            self.is_on_jump_host.update(|is| is || target.route == Route::Local);
            Ok::<_, Failure>(self.scope.run.connections.host(&target))
        };
        if name.is_some() {
            return connect(name);
        }
        if let (Some(reads), None) = (&self.scope.reads, &self.step.delegate) {
            // What was done at one address says nothing about another.
            ["ansible_host", "ansible_port"].into_iter().for_each(|name| reads.variable(name));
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

    fn arguments(&self) -> &Map {
        self.arguments
    }

    fn module(&self, name: &str) -> Result<(&'static Definition, Map), Failure> {
        let module = self.scope.run.modules.definition(name)?;
        let defaults = rendered_defaults(module, self.scope, &self.scope.templar())?;
        self.scope.run.learn_secrets(&defaults);
        Ok((module, defaults))
    }

    fn has_defaults_for(&self, name: &str) -> Result<bool, Failure> {
        Ok(super::defaults::has_entry(name, self.scope)?)
    }

    fn note_warning(&self, message: &str) {
        self.warnings.borrow_mut().push(message.to_owned());
    }

    fn note_change(&self) -> Result<(), Failure> {
        self.begin_work();
        Ok(self.leg.note_change()?)
    }

    fn ticket(&self, host: &Arc<dyn Host>, purpose: Purpose<'_>) -> Result<Ticket, Failure> {
        self.begin_work();
        self.leg.ticket(self.step, &**host, purpose)
    }

    fn resumes_command(&self) -> bool {
        self.leg.has_earlier_commands()
    }

    fn remember(&self, found: String) -> Result<String, Failure> {
        Ok(self.leg.remember(found)?)
    }

    fn finds_edit(&self, file: &Found<'_>) -> Result<bool, Failure> {
        Ok(self.leg.finds_edit(file, self.arguments)?)
    }

    fn begin_edit(&self, file: &Found<'_>, after: &[u8], accumulates: bool) -> Result<(), Failure> {
        Ok(self.leg.begin_edit(file, after, accumulates, self.arguments)?)
    }

    fn end_edit(&self, was_made: bool) -> Result<(), Failure> {
        Ok(self.leg.end_edit(was_made)?)
    }

    fn note_name(&self, subject: &str, name: &str) -> Result<(), Failure> {
        Ok(self.leg.note_name(subject, name)?)
    }

    fn earlier_name(&self, subject: &str) -> Option<Name> {
        self.leg.earlier_name(subject)
    }

    fn sleep(&self, duration: Duration) -> bool {
        let goes_on = self.scope.run.abort.sleep(duration);
        self.was_woken.set(!goes_on);
        goes_on
    }

    fn raise_shield(&self, what: &str) -> Result<(), Failure> {
        let run = &self.scope.run;
        // Under the lock, so that whoever ends the tasks learns of all that goes on.
        let mut shielded = run.shielded.lock();
        if run.abort.is_requested() {
            return Err(Failure::interrupted());
        }
        shielded.push(self.on_host(what));
        Ok(())
    }

    fn lower_shield(&self, what: &str) {
        let (what, mut shielded) = (self.on_host(what), self.scope.run.shielded.lock());
        if let Some(index) = shielded.iter().position(|other| *other == what) {
            shielded.remove(index);
        }
    }

    fn run_state(&self) -> &RunState {
        self.scope.run.replay().iter().for_each(|replay| replay.note_held_state());
        &self.scope.run.module_state
    }
}
