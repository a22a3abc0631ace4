//! Runs plays: batches, loops, handlers and variable scopes.
//!
//! `flow` walks a play's tasks with a set of hosts, `step` runs one task on one host, and
//! `variables` says what that task sees. `replay` keeps the journal, and resumes from it.
//! Hosts run on plain threads, and modules block.

mod direct;
mod flow;
mod interrupt;
mod replay;
mod run;
mod services;
mod settings;
mod slice;
mod step;
mod survey;
mod variables;

pub use flow::{hosts_of, tags_of};
pub use interrupt::Interrupt;
pub use replay::{Assumption, Blocks, Choices, Edited, Exact, Journal, Note, Past, Replay};
pub use run::{Ending, Record, Run};
pub use settings::Settings;
pub use slice::Slice;
pub use survey::{Survey, Surveyed};
