//! Lets a run go on where an earlier life of it stopped.
//!
//! A resumed run walks its playbooks from the start. Each host counts the tasks that it meets, and
//! the journal has an entry under each count. A finished task gives its report back unevaluated, and
//! the flow acts on it as before, which brings back variables, handlers and the inventory.

mod aspect;
mod commands;
mod edits;
mod entry;
mod hindsight;
mod identity;
mod inputs;
mod kept;
mod leg;
mod note;
mod overtaken;
mod past;
mod plays;
mod recall;
mod sources;
mod stored;
mod trail;
mod turn;
mod undoing;
mod witness;

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

pub use aspect::Aspect;
pub use commands::new_id;
use edits::Ledger;
pub use hindsight::Hindsight;
pub use identity::Identity;
pub use inputs::{Digester, Reads};
pub use leg::Leg;
pub use note::{Journal, Mark, Note};
use overtaken::Overtaken;
use parking_lot::Mutex;
pub use past::Past;
pub use recall::Recall;
use sources::Sources;
pub use stored::Exact;
pub use trail::Restart;
pub use turn::{Sheet, Turn};
use witness::Witnesses;

use refit_host::Receipt;
use refit_value::Value;
use refit_value::source::Diagnostic;

use super::variables::HostState;

/// What the user has decided about the questions that resuming may raise.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    /// For a host, or for all.
    pub assumptions: Vec<(Option<String>, Assumption)>,
    pub edited: Option<Edited>,
    pub blocks: Option<Blocks>,
}

/// About a command that may or may not have run, or an edit that a file may or may not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assumption {
    Ran,
    NotRun,
}

/// What becomes of a finished task that has been edited since.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Edited {
    /// It stays finished
    Keep,
    /// It runs again
    Redo,
}

/// What becomes of a block whose `rescue` or `always` ran before its host failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Blocks {
    /// It starts again, and its commands are repeated
    Restart,
    /// It goes on from the task that failed
    Continue,
}

pub struct Replay {
    journal: Arc<dyn Journal>,
    choices: Choices,
    past: Mutex<Past>,
    /// How often each play has begun in this life, by its label.
    plays: Mutex<HashMap<String, u64>>,
    /// Commands whose results are written, but perhaps not on the disk yet.
    released: Mutex<Vec<Receipt>>,
    witnesses: Witnesses,
    held_state: AtomicBool,
    ledger: Ledger,
    sources: Sources,
    changes_jump_host: AtomicBool,
    /// Of the variables that were read through `hostvars`, by name.
    inventory_digests: Mutex<HashMap<String, u64>>,
    /// Of groups, with the value of `groups` for which each holds.
    group_digests: Mutex<HashMap<Aspect, (Value, u64)>>,
    overtaken: Mutex<Overtaken>,
}

impl Replay {
    pub fn new(journal: Arc<dyn Journal>) -> Self {
        Self::with(journal, Past::default(), Choices::default())
    }

    pub fn resume(
        journal: Arc<dyn Journal>,
        past: Past,
        choices: Choices,
    ) -> Result<Self, Diagnostic> {
        let replay = Self::with(journal, past, choices);
        replay.write(vec![Note::resumed(replay.choices.blocks)])?;
        Ok(replay)
    }

    fn with(journal: Arc<dyn Journal>, past: Past, choices: Choices) -> Self {
        Self {
            journal,
            choices,
            ledger: Ledger::new(past.edits()),
            past: Mutex::new(past),
            plays: Mutex::default(),
            released: Mutex::default(),
            witnesses: Witnesses::default(),
            held_state: AtomicBool::new(false),
            sources: Sources::default(),
            changes_jump_host: AtomicBool::new(false),
            inventory_digests: Mutex::default(),
            group_digests: Mutex::default(),
            overtaken: Mutex::default(),
        }
    }

    pub(super) fn last_number(&self) -> u64 {
        self.past.lock().last_number
    }

    /// Whether an earlier life took the host further than it is now.
    pub(super) fn is_ahead(&self, host: &HostState) -> bool {
        self.is_beyond(&host.name, host.progress.lock().tasks_begun)
    }

    fn is_beyond(&self, host: &str, ordinal: u64) -> bool {
        self.past.lock().trails.get(host).is_some_and(|trail| trail.is_beyond(ordinal))
    }

    /// Notes what became of a host, unless that is only being replayed.
    pub(super) fn mark(
        &self,
        host: &HostState,
        ordinal: u64,
        mark: Mark,
    ) -> Result<(), Diagnostic> {
        if self.is_ahead(host) {
            return Ok(());
        }
        self.write(vec![Note::Task { host: host.name.to_string(), ordinal, mark }])
    }

    pub(super) fn note_held_state(&self) {
        if !self.held_state.swap(true, Ordering::Relaxed) {
            // A journal that cannot be written stops the run at the task's own note.
            _ = self.write(vec![Note::HeldState]);
        }
    }

    pub(super) fn holds_state(&self) -> bool {
        self.held_state.load(Ordering::Relaxed)
    }

    pub(super) fn begin_local_work(&self) -> SystemTime {
        if !self.changes_jump_host.swap(true, Ordering::Relaxed) {
            _ = self.write(vec![Note::ChangingJumpHost]);
        }
        SystemTime::now()
    }

    pub(super) fn end_local_work(&self, began: SystemTime) {
        self.sources.add_local_work(began);
    }

    /// Lets the nodes forget the commands whose results have been written.
    pub(super) fn settle(&self) -> Result<(), Diagnostic> {
        let is_due = !self.released.lock().is_empty();
        if is_due { self.sync() } else { Ok(()) }
    }

    /// Leaves on the nodes only what a later life may need.
    pub(super) fn finish(&self, is_complete: bool) {
        if !is_complete && self.changes_jump_host.load(Ordering::Relaxed) {
            // Without the note, the next life asks about each source that differs.
            _ = self.write(vec![Note::Rewrites(self.sources.rewrites())]);
        }
        // The recorder reports a journal that cannot be synced.
        if self.settle().is_ok() {
            self.witnesses.dismiss();
        }
    }

    fn write(&self, notes: Vec<Note>) -> Result<(), Diagnostic> {
        self.journal.append(notes).map_err(unwritable)
    }

    fn sync(&self) -> Result<(), Diagnostic> {
        let released = std::mem::take(&mut *self.released.lock());
        self.journal.sync().map_err(unwritable)?;
        released.iter().for_each(Receipt::acknowledge);
        Ok(())
    }
}

fn unwritable(error: io::Error) -> Diagnostic {
    Diagnostic::invalid(format!("cannot write the run's journal: {error}"))
}
