//! Walks a play's tasks with a set of hosts. Under the free strategy each host walks alone.

mod batch;
mod effects;
mod handlers;
mod include;
mod member;
mod meta;
mod open_blocks;
mod plays;
mod selection;
mod task;
mod throttles;
mod turns;

pub use effects::Addition;
pub use plays::{hosts_of, run_entries};
pub use selection::tags_of;

use refit_value::source::Diagnostic;

/// Why the walk stops before its end.
#[derive(Clone, Debug)]
pub enum Halt {
    EndBatch,
    EndPlay,
    /// No host of a batch is left, which ends the playbook.
    BatchLost,
    /// `max_fail_percentage` is exceeded, which ends the playbook.
    TooManyFailed,
    Interrupted,
    /// The timetable has stopped the run.
    Postponed,
    Error(Diagnostic),
}

impl From<Diagnostic> for Halt {
    fn from(error: Diagnostic) -> Self {
        Self::Error(error)
    }
}

type Flow = Result<(), Halt>;
