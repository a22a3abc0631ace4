//! The result of a task on one host. `step` makes it, the journal saves it, and `flow` acts on it.

use std::sync::Arc;
use std::time::Duration;

use refit_event::{Diff, Finished, Status, Step};
use refit_module::{Cause, Effect, Failure, ModuleResult, TaskFailure};
use refit_playbook::RoleRequest;
use refit_value::map;
use refit_value::source::Diagnostic;
use refit_value::{Map, Text, Value};

/// The loop variable that `loop_control.extended` adds.
pub const LOOP_DETAILS: &str = "ansible_loop";

pub struct Report {
    /// The result of the whole task.
    pub summary: StepReport,
    /// Present after a loop.
    pub items: Option<Vec<StepReport>>,
}

impl Report {
    /// The loop's items, or the task itself if it has no loop.
    pub fn steps(&self) -> &[StepReport] {
        self.items.as_deref().unwrap_or(std::slice::from_ref(&self.summary))
    }
}

/// The result of one loop item, or of a whole task.
pub struct StepReport {
    pub step: Step,
    /// What `register` holds.
    pub result: Map,
    /// The part of the result that is printed without `-v`.
    pub shown: Option<Map>,
    pub diffs: Vec<Diff>,
    /// Set when the playbook is at fault.
    pub diagnostic: Option<Diagnostic>,
    /// Whether `ignore_errors` or `ignore_unreachable` covers the result.
    pub ignored: bool,
    /// What the module wants changed in the run.
    pub effect: Option<Effect>,
    /// `delegate_facts`.
    pub facts_go_to_delegate: bool,
    pub notify: Vec<String>,
    pub include: Option<IncludeRequest>,
    /// The loop's variables, as this item saw them.
    pub loop_variables: Map,
    /// `break_when` holds.
    pub ends_loop: bool,
    /// The connection was lost, so a command may still be running on the node.
    pub is_in_doubt: bool,
}

#[derive(Clone, PartialEq)]
pub enum IncludeRequest {
    Tasks(String),
    Role(Box<RoleRequest>),
}

impl StepReport {
    pub fn new(step: Step, result: Map) -> Self {
        Self {
            step,
            result,
            shown: None,
            diffs: Vec::new(),
            diagnostic: None,
            ignored: false,
            effect: None,
            facts_go_to_delegate: false,
            notify: Vec::new(),
            include: None,
            loop_variables: Map::new(),
            ends_loop: false,
            is_in_doubt: false,
        }
    }

    pub fn from_module(step: Step, result: ModuleResult) -> Self {
        match result {
            Ok(outcome) => {
                let mut result = map! { "changed" => outcome.changed };
                result.extend(outcome.values);
                result.extend(outcome.skipped.then(|| ("skipped".into(), true.into())));
                result.set("failed", false);
                Self {
                    shown: outcome.shown,
                    diffs: outcome.diffs,
                    effect: outcome.effect,
                    ..Self::new(step, result)
                }
            }
            Err(failure) => Self::from_failure(step, failure),
        }
    }

    pub fn from_failure(step: Step, failure: Failure) -> Self {
        let mut result = map! { "changed" => false, "msg" => failure.message };
        result.extend(*failure.values);
        let is_in_doubt = matches!(failure.cause, Cause::Unreachable | Cause::Unknown);
        let mut diagnostic = None;
        match failure.cause {
            Cause::Unreachable => {
                return Self { is_in_doubt, ..Self::new(step, result.with("unreachable", true)) };
            }
            Cause::TimedOut => result.set("timedout", map! { "period" => Value::Null }),
            Cause::Interrupted => result.set("interrupted", true),
            Cause::Playbook(fault) => diagnostic = Some(*fault),
            Cause::Failed | Cause::Outdated | Cause::Unknown => {}
        }
        let effect = failure.effect.map(|effect| *effect);
        Self { diagnostic, effect, is_in_doubt, ..Self::new(step, result.with("failed", true)) }
    }

    /// The host that gets the step's facts and variables in place of its own.
    pub fn delegate_with_facts(&self) -> Option<&Text> {
        self.step.delegate.as_ref().filter(|_| self.facts_go_to_delegate)
    }

    /// The large ones among the variables that the step sets.
    pub fn large_variables(&self) -> impl Iterator<Item = (&str, &Value)> {
        let variables = match &self.effect {
            Some(Effect::SetVariables { variables, .. }) => Some(variables),
            _ => None,
        };
        variables.into_iter().flat_map(|it| it.named()).filter(|(_, value)| value.is_large())
    }

    /// Gives a variable that the step sets another value, in its result too. Returns the old one.
    pub fn replace_variable(&mut self, name: &str, value: Value) -> Option<Value> {
        let effect = self.effect.as_mut()?;
        let Effect::SetVariables { variables, .. } = effect else { return None };
        let old = std::mem::replace(Arc::make_mut(variables).get_mut(name)?, value);
        self.result.update(&effect.result_values());
        Some(old)
    }

    /// Whether a key of the result, such as `changed`, is true.
    pub fn says(&self, flag: &str) -> bool {
        self.result.get(flag).is_some_and(Value::is_truthy)
    }

    pub fn status(&self) -> Status {
        match () {
            () if self.says("unreachable") => Status::Unreachable,
            () if self.says("failed") && self.says("timedout") => Status::TimedOut,
            () if self.says("failed") && !self.is_excused() => Status::Failed,
            () if self.says("skipped") => Status::Skipped,
            () if self.says("changed") => Status::Changed,
            () => Status::Ok,
        }
    }

    /// As in Ansible, a task whose `failed_when` is false does not fail even if its `until` ran
    /// out.
    fn is_excused(&self) -> bool {
        const VERDICT: &str = "failed_when_result";
        let is_false = |verdict: Option<&Value>| matches!(verdict, Some(Value::Bool(false)));
        let items = self.result.get("results").and_then(Value::as_list).unwrap_or_default();
        let mut failed =
            items.iter().filter(|it| it.get("failed").is_some_and(Value::is_truthy)).peekable();
        is_false(self.result.get(VERDICT))
            || (failed.peek().is_some() && failed.all(|item| is_false(item.get(VERDICT))))
    }

    /// Gives a failed result the `exception` that playbooks test for. Only Python has a traceback.
    pub fn note_exception(&mut self) {
        if self.says("failed") {
            self.result
                .entry("exception".into())
                .or_insert_with(|| "(traceback unavailable)".into());
        }
    }

    /// What `register` holds. As in Ansible, only the items of a loop keep their `invocation`.
    pub fn registered(&self) -> Map {
        let mut result = self.result.clone();
        result.take("invocation");
        result
    }

    /// Fails the step, even if its `failed_when` was false.
    pub fn force_failure(&mut self) {
        self.result.set("failed", true);
        if !self.says("failed_when_result") {
            self.result.take("failed_when_result");
        }
    }

    /// Whether it failed, or its host was unreachable.
    pub fn went_wrong(&self) -> bool {
        self.status().went_wrong()
    }

    /// Whether `changed_when`, `failed_when` and `until` apply to this result.
    pub fn is_subject_to_conditions(&self) -> bool {
        self.diagnostic.is_none()
            && !matches!(self.status(), Status::Unreachable | Status::TimedOut)
    }

    /// A result that went wrong, for [`refit_module::RunEnd`].
    pub fn failure(&self, is_for_all: bool) -> TaskFailure {
        let Step { task, host, delegate, no_log, .. } = &self.step;
        let result = if *no_log {
            map! { "msg" => "no_log hides why" }
        } else {
            self.result.clone()
        };
        TaskFailure {
            host: host.to_string(),
            delegate: delegate.as_ref().map(ToString::to_string),
            is_for_all,
            task: task.name.clone(),
            task_number: task.number,
            message: result.get("msg").map(ToString::to_string).unwrap_or_default(),
            result,
            is_unreachable: self.says("unreachable"),
            is_interrupted: self.says("interrupted"),
        }
    }

    /// The result as an event.
    pub fn finished(&self, elapsed: Duration) -> Finished<'_> {
        Finished {
            step: &self.step,
            status: self.status(),
            result: &self.result,
            ignored: self.ignored,
            shown: self.shown.as_ref(),
            diffs: &self.diffs,
            diagnostic: self.diagnostic.as_ref(),
            elapsed,
        }
    }
}
