//! What a module reports.

use std::sync::Arc;

use refit_event::Diff;
use refit_host::{ErrorKind, HostError};
use refit_template::TemplateError;
use refit_value::source::Diagnostic;
use refit_value::{Map, Value};

use super::{Effect, ParamError};

/// A result in which this key is true is shown as if its task had `no_log`.
pub const HIDES_RESULT: &str = "_ansible_no_log";

pub type ModuleResult = Result<Outcome, Failure>;

#[derive(Debug, Default)]
pub struct Outcome {
    pub changed: bool,
    pub skipped: bool,
    /// The return values, as `register` will hold them.
    pub values: Map,
    /// Set it with [`Self::with_effect`], which also shows it among the values.
    pub effect: Option<Effect>,
    /// The part of the result that is shown without `-v`.
    pub shown: Option<Map>,
    pub diffs: Vec<Diff>,
}

impl Outcome {
    pub fn new(changed: bool) -> Self {
        Self { changed, ..Self::default() }
    }

    pub fn unchanged() -> Self {
        Self::new(false)
    }

    pub fn skipped(message: impl Into<Value>) -> Self {
        Self { skipped: true, ..Self::default() }.with("msg", message)
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.values.set(key, value);
        self
    }

    pub fn with_all(mut self, values: Map) -> Self {
        self.values.extend(values);
        self
    }

    /// Asks the engine to apply `effect`, and adds Ansible's keys for it to the return values.
    pub fn with_effect(self, effect: Effect) -> Self {
        let values = effect.result_values();
        Self { effect: Some(effect), ..self.with_all(values) }
    }

    /// Sets facts of the host, and returns them as `ansible_facts`.
    pub fn with_facts(self, facts: Map) -> Self {
        self.with_effect(Effect::Facts(Arc::new(facts)))
    }

    pub fn with_some(self, key: &str, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    /// Adds the last diff to the return values, as `diff`.
    pub fn returning_diff(self) -> Self {
        let diff = self.diffs.last().map(Diff::value);
        self.with_some("diff", diff)
    }

    /// Returns these values, and shows them without `-v`.
    pub fn showing(mut self, values: Map) -> Self {
        self.values.update(&values);
        self.shown = Some(values);
        self
    }
}

/// Why a module failed, and the values that it returns nevertheless.
#[derive(Debug)]
pub struct Failure {
    pub message: String,
    pub cause: Cause,
    /// Return values, such as `rc`, `stdout` or `changed`.
    pub values: Box<Map>,
    /// A Python module may fail and still return facts. They apply if `failed_when` excuses the
    /// failure.
    pub effect: Option<Box<Effect>>,
}

#[derive(Debug)]
pub enum Cause {
    Failed,
    TimedOut,
    /// The user ended the task.
    Interrupted,
    Unreachable,
    /// The work may or may not have been done.
    Unknown,
    /// The file changed after the module had read it, so the edit was not written.
    Outdated,
    /// A mistake in the user's files, which `failed_when` and `until` do not get to judge.
    Playbook(Box<Diagnostic>),
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self::caused_by(Cause::Failed, message)
    }

    pub fn interrupted() -> Self {
        Self::caused_by(Cause::Interrupted, "the task was interrupted")
    }

    pub fn caused_by(cause: Cause, message: impl Into<String>) -> Self {
        Self { message: message.into(), cause, values: Box::default(), effect: None }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.values.set(key, value);
        self
    }

    pub fn with_all(mut self, values: Map) -> Self {
        self.values.extend(values);
        self
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        let message = diagnostic.message.clone();
        Self::caused_by(Cause::Playbook(Box::new(diagnostic)), message)
    }
}

impl From<TemplateError> for Failure {
    fn from(error: TemplateError) -> Self {
        error.diagnostic().into()
    }
}

impl From<ParamError> for Failure {
    fn from(error: ParamError) -> Self {
        Self::new(error.to_string())
    }
}

impl From<HostError> for Failure {
    fn from(error: HostError) -> Self {
        let cause = match error {
            HostError::Unreachable { .. } => Cause::Unreachable,
            HostError::UnknownOutcome { .. } => Cause::Unknown,
            HostError::TimedOut => Cause::TimedOut,
            HostError::Interrupted => Cause::Interrupted,
            _ if error.kind() == Some(ErrorKind::Outdated) => Cause::Outdated,
            _ => Cause::Failed,
        };
        Self::caused_by(cause, error.to_string())
    }
}
