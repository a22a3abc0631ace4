//! One loop item, or a task without a loop: `when`, then attempts until `until` holds, each
//! followed by `changed_when` and `failed_when`.

use std::sync::Arc;
use std::time::Duration;

use refit_event::{Event, Item, Status, Step, TaskInfo};
use refit_module::{Effect, HIDES_RESULT};
use refit_playbook::{Action, IncludeKind, Keyword, RoleRequest, Task};
use refit_value::source::Diagnostic;
use refit_value::{Map, Text, Value, map};

use super::call::{Call, learn_secrets};
use crate::report::{IncludeRequest, StepReport};
use crate::resume::{StepWriter, TaskWriter};
use crate::variables::{Resolver, Scope};

const DEFAULT_RETRIES: i64 = 3;
const DEFAULT_DELAY: Duration = Duration::from_secs(5);

/// One task on one host.
pub struct Execution<'a> {
    pub task: &'a Task,
    pub info: &'a Arc<TaskInfo>,
    pub host: &'a Text,
    pub journal: &'a TaskWriter<'a>,
}

impl Execution<'_> {
    pub fn step(&self, item: Option<Item>) -> Step {
        Step { item, ..Step::first(self.info, self.host) }
    }

    /// An include that succeeds is not shown as a result. The flow announces it once it is loaded.
    pub fn is_shown(&self, report: &StepReport) -> bool {
        !matches!((&self.task.action, report.status()), (Action::Include(_), Status::Ok))
    }

    pub fn run_item(
        &self,
        scope: &mut Scope,
        item: Option<Item>,
        writer: &StepWriter<'_>,
    ) -> StepReport {
        // Those so far belong to earlier work of this thread.
        refit_python::take_warnings();
        let mut step =
            Step { no_log: self.no_log(scope), attempt: writer.first_attempt(), ..self.step(item) };
        let mut report = match self.try_item(scope, &mut step, writer) {
            Ok(report) => report,
            Err(error) => {
                let message = format!("Task failed: {}", error.message);
                let mut report = self.fault(scope, step, error);
                report.result.set("msg", message);
                report
            }
        };
        report.diagnostic = report.diagnostic.take().map(|error| self.task.blame(error));
        self.conclude(scope, &mut report);
        report
    }

    /// Settles what follows from a step's status, and registers its result.
    pub fn conclude(&self, scope: &mut Scope, report: &mut StepReport) {
        report.note_exception();
        report.ignored = self.journal.check().is_ok() && self.is_ignored(scope, report.status());
        self.register(scope, report);
    }

    fn try_item(
        &self,
        scope: &mut Scope,
        step: &mut Step,
        writer: &StepWriter<'_>,
    ) -> Result<StepReport, Diagnostic> {
        if !writer.is_under_way()
            && let Some(skipped) = self.skip(scope, step)?
            && !self.runs_after_all(scope, writer)?
        {
            return Ok(skipped);
        }
        let module = match &self.task.action {
            Action::Module(name) => name,
            Action::Include(include) => {
                return self.request_include(include.kind, scope, step.clone());
            }
            Action::Meta(_) => return Err(Diagnostic::invalid("`meta` is not a module")),
        };
        let resolver = Resolver::new(scope, &self.task.keywords);
        let delegate = resolver.get::<String>(Keyword::DelegateTo)?;
        step.delegate = writer.earlier_delegate().or(delegate).map(Into::into);
        if step.delegate.as_deref() == Some("") {
            return Err(Diagnostic::invalid("`delegate_to` gave an empty host name"));
        }
        let facts_go_to_delegate = resolver.flag(Keyword::DelegateFacts, false)?;
        let notify = resolver.get::<Value>(Keyword::Notify)?.unwrap_or_default();
        let notify = notify.one_or_many().iter().map(Value::to_string).collect();
        drop(resolver);
        scope.delegate.clone_from(&step.delegate);
        let report = self.attempts(module, scope, step, writer)?;
        Ok(StepReport { facts_go_to_delegate, notify, ..report })
    }

    /// For a step whose `when` is false. In a block that was started again, that may be only
    /// because of the block's own half-done work. It does not matter for a step whose work is still
    /// in place, or for a module that only computes.
    fn runs_after_all(&self, scope: &Scope, writer: &StepWriter<'_>) -> Result<bool, Diagnostic> {
        let does_work =
            matches!(self.task.action, Action::Include(_)) || !self.journal.only_computes();
        Ok(does_work && !writer.is_still_in_place() && self.journal.confirm_when(scope, false)?)
    }

    fn call_module(
        &self,
        call: &Call,
        scope: &Scope,
        step: &Step,
        writer: &StepWriter<'_>,
    ) -> StepReport {
        let mut report = call.run(scope, step, writer);
        if let Err(reason) = self.journal.check() {
            // The module may have carried on after this error, but the run must stop.
            report = StepReport::from_failure(step.clone(), reason.into());
        } else if writer.had_changed() {
            report.result.set("changed", true);
        }
        learn_secrets(&scope.run, self.task, &report);
        report.step.no_log |= report.result.take(HIDES_RESULT).is_some_and(|it| it.is_truthy());
        report.note_exception();
        report
    }

    fn attempts(
        &self,
        module: &Value,
        scope: &mut Scope,
        step: &mut Step,
        writer: &StepWriter<'_>,
    ) -> Result<StepReport, Diagnostic> {
        let retry = &self.task.retry;
        let resolver = Resolver::new(scope, &self.task.keywords);
        let by_default = if retry.until.is_empty() { 0 } else { DEFAULT_RETRIES };
        let retries = resolver.read("retries", retry.retries.as_ref())?.unwrap_or(by_default);
        let retries = u32::try_from(retries.max(0)).unwrap_or(u32::MAX - 1);
        let delay = resolver.read("delay", retry.delay.as_ref())?.unwrap_or(DEFAULT_DELAY);
        let call = Call::prepare(self.task, module, scope, &resolver)?;
        drop(resolver);

        loop {
            let mut report = self.call_module(&call, scope, step, writer);
            // A command that a signal has ended must stay failed, even under `failed_when: false`.
            let was_ended = report.went_wrong() && scope.run.abort.is_requested();
            if was_ended || !report.is_subject_to_conditions() {
                return Ok(report);
            }
            if retries > 0 {
                report.result.set("attempts", step.attempt);
            }
            let settled = self
                .judge(scope, &mut report)
                .and_then(|()| Ok(retries == 0 || self.is_settled(scope, &report)?));
            match settled {
                Ok(true) => return Ok(report),
                Ok(false) => {}
                Err(error) => {
                    report.force_failure();
                    report.result.set("msg", &error.message);
                    return Ok(StepReport { diagnostic: Some(error), ..report });
                }
            }
            let has_more = step.attempt <= retries;
            if has_more {
                let retries_left = retries + 1 - step.attempt;
                scope.run.sink().emit(Event::Retrying {
                    // The module itself may have asked for `no_log`.
                    step: &report.step,
                    retries_left,
                    result: &report.result,
                });
                writer.retry();
            }
            if !has_more || !scope.run.interrupt.sleep(delay) {
                if has_more {
                    self.journal.cut_short();
                    report.force_failure();
                }
                report
                    .result
                    .update(&map! { "attempts" => step.attempt.min(retries), "failed" => true });
                return Ok(report);
            }
            step.attempt += 1;
        }
    }

    /// Applies `changed_when` and `failed_when`, which see the result and any facts in it.
    fn judge(&self, scope: &mut Scope, report: &mut StepReport) -> Result<(), Diagnostic> {
        Self::expose_effect(scope, report);
        self.register(scope, report);
        let keywords = &self.task.keywords;
        if report.says("skipped") {
            return Ok(());
        }
        let verdict = |scope: &Scope, report: &mut StepReport, conditions, key: &str| {
            let holds = Resolver::new(scope, keywords).all_hold(conditions);
            holds.inspect_err(|error| report.result.set(key, &error.message))
        };
        if !self.task.changed_when.is_empty() {
            let changed = verdict(scope, report, &self.task.changed_when, "changed_when_result")?;
            report.result.set("changed", changed);
            self.register(scope, report);
        }
        if !self.task.failed_when.is_empty() {
            let failed = verdict(scope, report, &self.task.failed_when, "failed_when_result")?;
            report.result.update(&map! { "failed" => failed, "failed_when_result" => failed });
            if !failed && let Some(exception) = report.result.take("exception") {
                report.result.set("failed_when_suppressed_exception", exception);
            }
            self.register(scope, report);
        }
        Ok(())
    }

    /// Whether no further attempt is needed.
    fn is_settled(&self, scope: &Scope, report: &StepReport) -> Result<bool, Diagnostic> {
        match self.task.retry.until.as_slice() {
            [] => Ok(!report.says("failed")),
            until => Resolver::new(scope, &self.task.keywords).all_hold(until),
        }
    }

    /// Shows a step's result to its own conditions and to the later items of its loop.
    pub fn register(&self, scope: &mut Scope, report: &StepReport) {
        if let Some(name) = &self.task.register {
            scope.locals.set(name, report.registered());
        }
    }

    /// Shows a step's facts and variables to its own conditions and to the later items of its loop.
    /// The host itself gets them only when the whole task has succeeded.
    pub fn expose_effect(scope: &mut Scope, report: &StepReport) {
        match &report.effect {
            Some(Effect::SetVariables { variables, .. } | Effect::IncludeVariables(variables)) => {
                scope.locals.update(variables);
            }
            Some(Effect::Facts(facts)) => scope.add_local_facts(facts),
            _ => {}
        }
    }

    /// The result of a skipped step, or `None` if its `when` holds.
    pub fn skip(&self, scope: &Scope, step: &Step) -> Result<Option<StepReport>, Diagnostic> {
        let keywords = &self.task.keywords;
        Ok(Resolver::new(scope, keywords).first_false(&keywords.when)?.map(|condition| {
            let text =
                condition.value.as_str().map_or_else(|| condition.value.clone(), Value::from);
            let result = map! {
                "changed" => false,
                "skipped" => true,
                "skip_reason" => "Conditional result was False",
                "false_condition" => text,
            };
            StepReport::new(step.clone(), result)
        }))
    }

    /// The result of a step that a mistake in the playbook stopped.
    pub fn fault(&self, scope: &Scope, step: Step, error: Diagnostic) -> StepReport {
        let step = Step { no_log: self.no_log(scope), ..step };
        let mut report = StepReport::from_failure(step, error.at(&self.task.position).into());
        report.note_exception();
        StepReport { ignored: self.is_ignored(scope, Status::Failed), ..report }
    }

    /// A `no_log` that cannot be rendered counts as true.
    pub fn no_log(&self, scope: &Scope) -> bool {
        Resolver::new(scope, &self.task.keywords)
            .flag(Keyword::NoLog, scope.run.config.no_log)
            .unwrap_or(true)
    }

    fn is_ignored(&self, scope: &Scope, status: Status) -> bool {
        let keyword = match status {
            Status::Unreachable => Keyword::IgnoreUnreachable,
            Status::Failed | Status::TimedOut => Keyword::IgnoreErrors,
            Status::Ok | Status::Changed | Status::Skipped => return false,
        };
        let ignored = Resolver::new(scope, &self.task.keywords).flag(keyword, false);
        ignored.unwrap_or_else(|error| {
            scope.run.warn(Diagnostic {
                problem: refit_value::source::Problem::Warning,
                ..self.task.blame(error)
            });
            false
        })
    }

    fn request_include(
        &self,
        kind: IncludeKind,
        scope: &Scope,
        step: Step,
    ) -> Result<StepReport, Diagnostic> {
        let arguments = scope.templar().render(&self.task.arguments.given.clone().into());
        let mut arguments =
            arguments.map_err(|error| error.diagnostic())?.as_map().cloned().unwrap_or_default();
        let mut result = map! { "changed" => false };
        let request = match kind {
            IncludeKind::Role => {
                if scope.run.config.private_role_vars.0 == Some(false) {
                    arguments.entry("public".into()).or_insert(true.into());
                }
                result.set("include_args", arguments.clone());
                IncludeRequest::Role(Box::new(RoleRequest::from_arguments(&arguments, false)?))
            }
            IncludeKind::Tasks => {
                let name = arguments.get("file").map(Value::to_string).unwrap_or_default();
                result.update(&map! { "include" => &name, "include_args" => Map::new() });
                IncludeRequest::Tasks(name.trim_end().into())
            }
        };
        Ok(StepReport { include: Some(request), ..StepReport::new(step, result) })
    }
}
