//! How a run ended, as the modules' state is told of it.

use refit_config::schedule::Postponement;
use refit_value::Map;
use refit_value::source::Diagnostic;

use super::Invocation;

pub struct RunEnd<'a> {
    pub exit_code: u8,
    pub check: bool,
    /// Those that were neither ignored nor dealt with by a `rescue`, the earliest first. If a
    /// `rescue` fails too, both failures are here.
    pub failures: &'a [TaskFailure],
    /// The fault that ended the run outside any task.
    pub error: Option<&'a Diagnostic>,
    /// A signal asked the run to stop.
    pub is_interrupted: bool,
    pub postponement: Option<&'a Postponement>,
    pub invocation: &'a Invocation,
}

#[derive(Clone, Debug)]
pub struct TaskFailure {
    pub host: String,
    pub delegate: Option<String>,
    /// The host ran it for the others too, as under `run_once`.
    pub is_for_all: bool,
    /// With its role in front.
    pub task: String,
    pub task_number: u64,
    pub message: String,
    /// Of the task, or of the first item that failed. `no_log` hides it.
    pub result: Map,
    pub is_unreachable: bool,
    /// A signal ended it.
    pub is_interrupted: bool,
}
