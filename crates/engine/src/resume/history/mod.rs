//! What the notes of a run's earlier invocations add up to: for the run, a host, a task and a step.

mod edits;
mod host;
mod past;
mod rollbacks;
mod step;
mod task;

pub use edits::{EditLog, EditState};
pub use host::{HostHistory, Restart};
pub use past::Past;
pub use step::StepHistory;
pub use task::TaskHistory;
