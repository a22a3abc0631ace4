//! A step's report as the journal stores it: enough for the flow to act on it again.

use refit_event::{Item, Step};
use refit_module::{Effect, EffectKind, ReportedFile};
use refit_playbook::RoleRequest;
use refit_value::{Map, Value};
use serde::{Deserialize, Serialize};

use super::exact::Exact;
use super::revision::{Changes, Revision, RevisionReader, RevisionWriter, Slot};
use crate::report::{IncludeRequest, LOOP_DETAILS, StepReport};

#[derive(Clone, Serialize, Deserialize)]
pub struct SavedReport {
    result: Exact,
    delegate: Option<String>,
    item: Option<(usize, Exact)>,
    no_log: bool,
    ignored: bool,
    effect: SavedEffect,
    facts_go_to_delegate: bool,
    notify: Vec<String>,
    /// It asks for an include, which the result describes.
    includes: bool,
    /// Their names. The values are in the result.
    loop_variables: Vec<String>,
    ends_loop: bool,
    /// The values that `result` has as null, because the note has them as changes.
    #[serde(skip)]
    revisions: Vec<(Slot, Revision)>,
}

/// The kind of the step's effect. Its data is not stored twice: the result shows it.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum SavedEffect {
    /// Journals have this for any result of an ordinary module, even one without facts.
    Facts,
    None,
    /// Older journals have this for a module that prompts. It means the same as `None`.
    Prompted,
    SetVariables,
    IncludeVariables,
    AddHost,
    JoinGroup,
    SetStats,
}

impl SavedEffect {
    fn of(effect: Option<&Effect>) -> Self {
        match effect.map(Effect::kind) {
            None => Self::None,
            Some(EffectKind::Facts) => Self::Facts,
            Some(EffectKind::SetVariables) => Self::SetVariables,
            Some(EffectKind::IncludeVariables) => Self::IncludeVariables,
            Some(EffectKind::AddHost) => Self::AddHost,
            Some(EffectKind::JoinGroup) => Self::JoinGroup,
            Some(EffectKind::SetStats) => Self::SetStats,
        }
    }

    fn restore(self, result: &Map) -> Option<Effect> {
        let kind = match self {
            Self::None | Self::Prompted => return None,
            Self::Facts => EffectKind::Facts,
            Self::SetVariables => EffectKind::SetVariables,
            Self::IncludeVariables => EffectKind::IncludeVariables,
            Self::AddHost => EffectKind::AddHost,
            Self::JoinGroup => EffectKind::JoinGroup,
            Self::SetStats => EffectKind::SetStats,
        };
        Effect::from_result(kind, result)
    }
}

impl SavedReport {
    /// The report without its large values, and those as changes from the host's earlier ones.
    pub fn of(report: &StepReport, revisions: &RevisionWriter) -> (Self, Changes) {
        let details = report.loop_variables.get(LOOP_DETAILS).filter(|it| it.is_large());
        let (host, delegate) = (&report.step.host, report.delegate_with_facts());
        let (owner, slot): (_, fn(String) -> Slot) = match delegate {
            Some(delegate) => (delegate, Slot::DelegatesVariable),
            None => (host, Slot::Variable),
        };
        let variables = report.large_variables().map(|(name, it)| (owner, slot(name.into()), it));
        let mut rest = StepReport {
            effect: report.effect.clone(),
            ..StepReport::new(report.step.clone(), report.result.clone())
        };
        let mut changes = Changes::new();
        for (owner, slot, value) in variables.chain(details.map(|it| (host, Slot::LoopDetails, it)))
        {
            fill(&mut rest, &slot, Value::Null);
            let change = revisions.change(owner, &slot, value);
            changes.push((slot, change));
        }
        (Self::with_result(report, rest.result), changes)
    }

    /// Takes in the changes that were stored with it.
    pub fn add_changes(&mut self, host: &str, changes: Changes, revisions: &mut RevisionReader) {
        for (slot, change) in changes {
            let delegate = self.delegate().filter(|_| matches!(slot, Slot::DelegatesVariable(_)));
            let revision = revisions.add(delegate.unwrap_or(host), &slot, change);
            self.revisions.push((slot, revision));
        }
    }

    pub fn with_result(report: &StepReport, result: Map) -> Self {
        let step = &report.step;
        Self {
            result: Exact(result.into()),
            delegate: step.delegate.as_ref().map(ToString::to_string),
            item: step.item.as_ref().map(|item| (item.index, Exact(item.label.clone()))),
            no_log: step.no_log,
            ignored: report.ignored,
            effect: SavedEffect::of(report.effect.as_ref()),
            facts_go_to_delegate: report.facts_go_to_delegate,
            notify: report.notify.clone(),
            includes: report.include.is_some(),
            loop_variables: report.loop_variables.named().map(|(name, _)| name.into()).collect(),
            ends_loop: report.ends_loop,
            revisions: Vec::new(),
        }
    }

    /// Whether `when` kept the step from running.
    pub fn was_ruled_out(&self) -> bool {
        self.result.0.get("false_condition").is_some()
    }

    pub fn says(&self, flag: &str) -> bool {
        self.result.0.get(flag).is_some_and(Value::is_truthy)
    }

    pub fn file(&self) -> ReportedFile<'_> {
        ReportedFile::of(&self.result.0)
    }

    pub fn delegate(&self) -> Option<&str> {
        self.delegate.as_deref()
    }

    /// The names that the step notified.
    pub fn notified(&self) -> &[String] {
        if self.says("changed") && !self.says("failed") { &self.notify } else { &[] }
    }

    pub fn restore(&self, step: Step) -> StepReport {
        let result = self.result.0.as_map().cloned().unwrap_or_default();
        let variable =
            |name: &String| Some((Value::from(name), result.get(name.as_str())?.clone()));
        let item = self.item.clone().map(|(index, Exact(label))| Item { index, label });
        let delegate = self.delegate.as_deref().map(Into::into);
        let mut report = StepReport {
            ignored: self.ignored,
            effect: self.effect.restore(&result),
            facts_go_to_delegate: self.facts_go_to_delegate,
            notify: self.notify.clone(),
            include: self.includes.then(|| restore_include(&result)).flatten(),
            loop_variables: self.loop_variables.iter().filter_map(variable).collect(),
            ends_loop: self.ends_loop,
            ..StepReport::new(Step { item, delegate, no_log: self.no_log, ..step }, result.clone())
        };
        for (slot, revision) in &self.revisions {
            fill(&mut report, slot, revision.value());
        }
        report
    }
}

fn fill(report: &mut StepReport, slot: &Slot, value: Value) {
    match slot {
        Slot::Variable(name) | Slot::DelegatesVariable(name) => {
            _ = report.replace_variable(name, value)
        }
        Slot::LoopDetails => {
            report.result.set(LOOP_DETAILS, &value);
            report.loop_variables.set(LOOP_DETAILS, value);
        }
    }
}

fn restore_include(result: &Map) -> Option<IncludeRequest> {
    if let Some(name) = result.get("include") {
        return Some(IncludeRequest::Tasks(name.to_string().trim_end().into()));
    }
    let role = RoleRequest::from_arguments(result.get("include_args")?.as_map()?, false);
    Some(IncludeRequest::Role(Box::new(role.ok()?)))
}
