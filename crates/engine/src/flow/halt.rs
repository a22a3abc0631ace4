use refit_value::source::Diagnostic;

pub type Flow = Result<(), Halt>;

/// Why the walk through a play stops before its end.
#[derive(Clone, Debug)]
pub enum Halt {
    EndBatch,
    EndPlay,
    /// Every host of a batch has failed, which ends the playbook.
    BatchLost,
    /// `max_fail_percentage` is exceeded, which ends the playbook.
    TooManyFailed,
    Interrupted,
    /// The maintenance window has closed, the deadline has passed, or a gate holds.
    Postponed,
    Error(Diagnostic),
}

impl From<Diagnostic> for Halt {
    fn from(error: Diagnostic) -> Self {
        Self::Error(error)
    }
}
