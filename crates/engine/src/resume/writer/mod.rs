//! Records a task while it runs on one host.

mod call;
mod commands;
mod edits;
mod job;
mod step;
mod task;

pub use call::{CallJournal, RunNotes};
pub use job::JobJournal;
pub use step::StepWriter;
pub use task::TaskWriter;
