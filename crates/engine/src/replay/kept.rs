//! A step's report, as far as the flow needs it again.

use refit_event::{Item, Step};
use refit_module::Effect;
use refit_value::{Map, Value};
use serde::{Deserialize, Serialize};

use super::stored::Exact;
use crate::step::{IncludeRequest, StepReport};

#[derive(Clone, Serialize, Deserialize)]
pub struct Kept {
    result: Exact,
    delegate: Option<String>,
    item: Option<(usize, Exact)>,
    no_log: bool,
    ignored: bool,
    #[serde(with = "StoredEffect")]
    effect: Effect,
    facts_go_to_delegate: bool,
    notify: Vec<String>,
    includes: bool,
    /// Their values are in the result.
    loop_variables: Vec<String>,
    ends_loop: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Effect")]
enum StoredEffect {
    OnHost,
    None,
    OncePerPlay,
    SetsVariables,
    IncludesVariables,
    AddsHost,
    GroupsHost,
    SetsStats,
}

impl Kept {
    pub fn of(report: &StepReport) -> Self {
        Self::with_result(report, report.result.clone())
    }

    pub fn with_result(report: &StepReport, result: Map) -> Self {
        let step = &report.step;
        Self {
            result: Exact(result.into()),
            delegate: step.delegate.as_ref().map(ToString::to_string),
            item: step.item.as_ref().map(|item| (item.index, Exact(item.label.clone()))),
            no_log: step.no_log,
            ignored: report.ignored,
            effect: report.effect,
            facts_go_to_delegate: report.facts_go_to_delegate,
            notify: report.notify.clone(),
            includes: report.include.is_some(),
            loop_variables: report.loop_variables.named().map(|(name, _)| name.into()).collect(),
            ends_loop: report.ends_loop,
        }
    }

    /// Whether `when` kept the step from running.
    pub fn was_ruled_out(&self) -> bool {
        self.result.0.get("false_condition").is_some()
    }

    pub fn says(&self, flag: &str) -> bool {
        self.result.0.get(flag).is_some_and(Value::is_truthy)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.result.0.get(key)?.as_str()
    }

    pub fn delegate(&self) -> Option<&str> {
        self.delegate.as_deref()
    }

    /// The handlers that the step has asked for.
    pub fn notified(&self) -> &[String] {
        if self.says("changed") && !self.says("failed") { &self.notify } else { &[] }
    }

    pub fn restore(&self, step: Step) -> StepReport {
        let result = self.result.0.as_map().cloned().unwrap_or_default();
        let variable =
            |name: &String| Some((Value::from(name), result.get(name.as_str())?.clone()));
        let item = self.item.clone().map(|(index, Exact(label))| Item { index, label });
        let delegate = self.delegate.as_deref().map(Into::into);
        StepReport {
            ignored: self.ignored,
            effect: self.effect,
            facts_go_to_delegate: self.facts_go_to_delegate,
            notify: self.notify.clone(),
            include: self.includes.then(|| IncludeRequest::in_result(&result)).flatten(),
            loop_variables: self.loop_variables.iter().filter_map(variable).collect(),
            ends_loop: self.ends_loop,
            ..StepReport::new(Step { item, delegate, no_log: self.no_log, ..step }, result.clone())
        }
    }
}
