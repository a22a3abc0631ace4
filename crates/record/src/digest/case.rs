use refit_event::Status;

use crate::event::{Origin, Outcome, Place};

/// A task on a host.
#[derive(Default)]
pub struct Case {
    pub play: String,
    pub task: String,
    pub host: String,
    pub origin: Origin,
    /// Absent if the task never ended.
    pub status: Option<Status>,
    pub elapsed_ms: u64,
    /// Why it went wrong or was skipped.
    pub message: String,
    /// The last output of a failure, or the diff of a change.
    pub detail: String,
    pub log: Option<String>,
    /// It went wrong, and neither `ignore_errors` nor a `rescue` dealt with that.
    pub is_failure: bool,
}

impl Case {
    pub fn new(at: &Place) -> Self {
        let (play, task, host) = (at.play.clone(), at.task.clone(), at.host.clone());
        Self { play, task, host, ..Self::default() }
    }

    pub fn describe(&mut self, outcome: &Outcome) {
        if outcome.went_wrong() && self.message.is_empty() {
            self.message = outcome.verdict();
            self.detail = outcome.tail.clone().unwrap_or_default();
        } else if self.message.is_empty() {
            self.detail.extend(outcome.diff.as_deref());
        }
    }

    pub fn finish(&mut self, outcome: &Outcome) {
        self.describe(outcome);
        if outcome.status == Status::Skipped {
            let reason = outcome.result.get("skip_reason").map(ToString::to_string);
            self.message = reason.unwrap_or_else(|| outcome.message());
        }
        (self.status, self.elapsed_ms) = (Some(outcome.status), outcome.elapsed_ms);
        (self.origin, self.log) = (outcome.origin.clone(), outcome.log.clone());
        self.is_failure = outcome.went_wrong() && !outcome.ignored;
    }

    pub fn source(&self) -> Option<String> {
        Some(format!("{}:{}", self.origin.file.as_ref()?, self.origin.line?))
    }
}
