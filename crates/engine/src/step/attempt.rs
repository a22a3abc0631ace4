//! One loop item: `when`, then attempts until `until` holds, each judged by `changed_when` and
//! `failed_when`.

use std::time::Duration;

use refit_event::{Event, Item, Status, Step};
use refit_module::Effect;
use refit_playbook::{Action, IncludeKind, Keyword, RoleRequest};
use refit_template::{Variable, Variables};
use refit_value::map;
use refit_value::source::Diagnostic;
use refit_value::{Map, Value};

use super::{Execution, IncludeRequest, Resolver, StepReport};
use crate::replay::Leg;
use crate::variables::{Scope, add_facts};

const DEFAULT_RETRIES: i64 = 3;
const DEFAULT_DELAY: Duration = Duration::from_secs(5);

impl Execution<'_> {
    pub(super) fn run_item(
        &self,
        scope: &mut Scope,
        item: Option<Item>,
        leg: &Leg<'_>,
    ) -> StepReport {
        let mut step =
            Step { no_log: self.no_log(scope), attempt: leg.first_attempt(), ..self.step(item) };
        let mut report = match self.try_item(scope, &mut step, leg) {
            Ok(report) => report,
            Err(error) => self.fault(scope, step, error),
        };
        report.diagnostic = report.diagnostic.take().map(|error| self.task.blame(error));
        report.ignored = !self.turn.is_stopped() && self.is_ignored(scope, report.status());
        self.register(scope, &report);
        report
    }

    fn try_item(
        &self,
        scope: &mut Scope,
        step: &mut Step,
        leg: &Leg<'_>,
    ) -> Result<StepReport, Diagnostic> {
        if !leg.is_under_way()
            && let Some(skipped) = self.skip(scope, step)?
            && !self.runs_after_all(scope, leg)?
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
        step.delegate = leg.earlier_delegate().or(delegate).map(Into::into);
        if step.delegate.as_deref() == Some("") {
            return Err(Diagnostic::invalid("`delegate_to` gave an empty host name"));
        }
        let facts_go_to_delegate = resolver.flag(Keyword::DelegateFacts, false)?;
        let notify = resolver.get::<Value>(Keyword::Notify)?.unwrap_or_default();
        let notify = notify.one_or_many().iter().map(Value::to_string).collect();
        drop(resolver);
        scope.delegate.clone_from(&step.delegate);
        let report = self.attempts(module, scope, step, leg)?;
        Ok(StepReport { facts_go_to_delegate, notify, ..report })
    }

    /// For a step whose `when` does not hold. Skipping it loses nothing if its work stands, or if
    /// it only computes, as a `fail` does whose reason is gone.
    fn runs_after_all(&self, scope: &Scope, leg: &Leg<'_>) -> Result<bool, Diagnostic> {
        let does_work =
            matches!(self.task.action, Action::Include(_)) || !self.turn.only_computes();
        Ok(does_work && !leg.stands() && self.turn.reconsider(self.task, scope, false)?)
    }

    fn attempts(
        &self,
        module: &Value,
        scope: &mut Scope,
        step: &mut Step,
        leg: &Leg<'_>,
    ) -> Result<StepReport, Diagnostic> {
        let retry = &self.task.retry;
        let resolver = Resolver::new(scope, &self.task.keywords);
        let by_default = if retry.until.is_empty() { 0 } else { DEFAULT_RETRIES };
        let retries = resolver.read("retries", retry.retries.as_ref())?.unwrap_or(by_default);
        let retries = u32::try_from(retries.max(0)).unwrap_or(u32::MAX - 1);
        let delay = resolver.read("delay", retry.delay.as_ref())?.unwrap_or(DEFAULT_DELAY);
        let call = self.prepare_call(module, scope, &resolver)?;
        drop(resolver);

        loop {
            let mut report = self.call(&call, scope, step, leg);
            // `failed_when: false` must not pass off a command that the user has ended as finished.
            let was_ended = report.is_trouble() && scope.run.abort.is_requested();
            if was_ended || !report.is_open_to_judgement() {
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
                    report.fail_whatever_was_judged();
                    report.result.set("msg", &error.message);
                    return Ok(StepReport { diagnostic: Some(error), ..report });
                }
            }
            let has_more = step.attempt <= retries;
            if has_more {
                let retries_left = retries + 1 - step.attempt;
                scope.run.sink().emit(Event::Retrying {
                    step,
                    retries_left,
                    result: &report.result,
                });
                leg.retry();
            }
            if !has_more || !scope.run.interrupt.sleep(delay) {
                if has_more {
                    self.turn.cut_short();
                    report.fail_whatever_was_judged();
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
        Self::expose_facts(scope, report);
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
            self.register(scope, report);
        }
        Ok(())
    }

    fn is_settled(&self, scope: &Scope, report: &StepReport) -> Result<bool, Diagnostic> {
        match self.task.retry.until.as_slice() {
            [] => Ok(!report.says("failed")),
            until => Resolver::new(scope, &self.task.keywords).all_hold(until),
        }
    }

    /// Shows a step's result to its own conditions and to the later items of its loop.
    pub(super) fn register(&self, scope: &mut Scope, report: &StepReport) {
        if let Some(name) = &self.task.register {
            scope.locals.set(name, report.result.clone());
        }
    }

    pub(super) fn expose_facts(scope: &mut Scope, report: &StepReport) {
        let Some(Value::Map(facts)) = report.result.get("ansible_facts") else { return };
        match report.effect {
            Effect::SetsVariables | Effect::IncludesVariables => return scope.locals.update(facts),
            Effect::None => return,
            _ => {}
        }
        if let Some(Variable::Value(known)) = scope.get("ansible_facts") {
            scope.locals.set("ansible_facts", known);
        }
        add_facts(&mut scope.locals, facts, &scope.run.config);
    }

    /// The result of a step whose `when` does not hold.
    pub(super) fn skip(
        &self,
        scope: &Scope,
        step: &Step,
    ) -> Result<Option<StepReport>, Diagnostic> {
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
    pub(super) fn fault(&self, scope: &Scope, step: Step, error: Diagnostic) -> StepReport {
        let step = Step { no_log: self.no_log(scope), ..step };
        let report = StepReport::from_failure(step, error.at(&self.task.position).into());
        StepReport { ignored: self.is_ignored(scope, Status::Failed), ..report }
    }

    /// In doubt, nothing is logged.
    pub(super) fn no_log(&self, scope: &Scope) -> bool {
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
        let arguments =
            arguments.map_err(|error| error.diagnostic())?.as_map().cloned().unwrap_or_default();
        let mut result = map! { "changed" => false };
        let request = match kind {
            IncludeKind::Role => {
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
