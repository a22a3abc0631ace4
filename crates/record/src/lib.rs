//! Keeps and shows what happens in a run. `docs/run-folder.md` specifies the files.
//!
//! [`Recorder`] is the run's `refit_event::Sink`. It passes each event through the [`mask`], which
//! replaces secrets, and then writes it to `events.jsonl` and shows it on the console. What
//! commands print is masked too, and goes straight to the task's log. Callback plugins
//! are told last, in a process of their own.
//!
//! [`history`] reads run folders back. [`report`] makes the HTML page of them, and [`digest`] the
//! JSON, JUnit, Markdown and Prometheus summaries. So all of these show the same, masked events.
//!
//! Masked results cannot be replayed, so `refit resume` needs a second file. [`journal`] stores
//! what the engine gives it, encrypted.

mod activity;
mod callbacks;
mod console;
mod diff;
pub mod digest;
mod discovery;
mod event;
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

pub use callbacks::CallbackSetup;
pub use console::{ResultStyle, conclusion_text, words};
pub use options::{AdHoc, Colour, Format, Options};
pub use recorder::{Recorder, RunFolder};
pub use reopen::Reopened;
pub use state::{create_private_folders, overwrite_private_file, state_dir};
