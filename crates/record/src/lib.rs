//! Events become the run folder and console output. `docs/run-folder.md` specifies the result.
//!
//! An event passes the mask and becomes an [`entry::Entry`]. `events.jsonl`, the console and the
//! report are all views of entries; only what commands print goes straight to the logs.

mod activity;
mod chore;
mod console;
mod diff;
pub mod digest;
mod discovery;
pub mod entry;
mod faults;
mod folder;
mod gate;
pub mod history;
pub mod journal;
pub mod mask;
mod options;
mod recorder;
mod reopen;
pub mod report;
mod state;
pub mod trace;
mod translate;

pub use console::words;
pub use options::{AdHoc, Colour, Format, Options};
pub use recorder::{Recorder, RunFolder};
pub use reopen::Reopened;
pub use state::{create_private_folders, overwrite_private_file, state_dir};
