//! Records a task while it runs on one host.

mod call;
mod commands;
mod edits;
mod step;
mod task;

pub use call::CallJournal;
pub use step::StepWriter;
pub use task::TaskWriter;
