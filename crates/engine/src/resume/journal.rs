//! The journal of one run: where its notes go, and what earlier invocations left.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use parking_lot::Mutex;
use refit_host::Receipt;
use refit_value::Text;
use refit_value::source::Diagnostic;

use super::choices::Choices;
use super::format::{JournalStore, Note, RevisionWriter};
use super::history::{EditLog, Past};
use super::inputs::DigestCache;
use super::markers::Markers;
use super::stale::StaleWork;

pub struct Journal {
    pub(super) store: Arc<dyn JournalStore>,
    /// Commands whose results are written but not yet synced. Their nodes still keep them.
    pub(super) releasable: Mutex<Vec<Receipt>>,
    /// Which invocation this process is.
    pub(super) invocation: usize,
    pub(super) choices: Choices,
    /// Each task is taken out of it when its host reaches it.
    pub(super) past: Mutex<Past>,
    pub(super) counters: Counters,
    pub(super) markers: Markers,
    pub(super) edits: EditLog,
    pub(super) revisions: RevisionWriter,
    pub(super) digests: DigestCache,
    pub(super) stale: Mutex<StaleWork>,
}

/// The numbers by which plays and tasks are found again in a later invocation.
#[derive(Default)]
pub(super) struct Counters {
    /// How often each play has begun, by its label.
    pub plays: Mutex<HashMap<String, u64>>,
    /// The ordinal of each host's current task.
    pub ordinals: Mutex<HashMap<Text, Arc<AtomicU64>>>,
    /// The highest number that a task has had in the events.
    last_task: AtomicU64,
}

impl Counters {
    pub fn next_task(&self) -> u64 {
        self.last_task.fetch_add(1, Ordering::Relaxed) + 1
    }
}

impl Journal {
    /// The journal of a new run.
    pub fn new(store: Arc<dyn JournalStore>) -> Self {
        Self::with(store, Past::default(), Choices::default())
    }

    /// The journal of a run that goes on. `store` appends to the notes that `past` was made from.
    pub fn resume(
        store: Arc<dyn JournalStore>,
        past: Past,
        choices: Choices,
    ) -> Result<Self, Diagnostic> {
        let journal = Self::with(store, past, choices);
        journal.write(vec![Note::resumed(journal.choices.blocks)])?;
        Ok(journal)
    }

    fn with(store: Arc<dyn JournalStore>, mut past: Past, choices: Choices) -> Self {
        Self {
            store,
            releasable: Mutex::default(),
            invocation: past.invocation,
            choices,
            counters: Counters { last_task: past.last_number.into(), ..Counters::default() },
            markers: Markers::default(),
            revisions: RevisionWriter::default(),
            edits: EditLog::new(past.edits()),
            digests: DigestCache::new(std::mem::take(&mut past.rewrites)),
            stale: Mutex::default(),
            past: Mutex::new(past),
        }
    }

    /// Lets the nodes forget the commands whose results have been written. Call this before a
    /// connection is closed.
    pub(crate) fn release_commands(&self) -> Result<(), Diagnostic> {
        let has_any = !self.releasable.lock().is_empty();
        if has_any { self.sync() } else { Ok(()) }
    }

    /// Warnings about finished tasks that may be out of date, although refit cannot tell.
    pub(crate) fn warnings(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut *self.stale.lock()).into_warnings()
    }

    /// Ends this invocation. The nodes keep only what a resume may need.
    pub(crate) fn finish(&self, is_complete: bool) {
        if !is_complete && self.digests.sources.has_local_work() {
            // If this note is lost, the next resume asks the user about each source that differs.
            _ = self.write(vec![Note::Rewrites(self.digests.sources.rewrites())]);
        }
        // The store itself reports a failure to sync.
        if self.release_commands().is_ok() {
            self.markers.remove_unless_needed();
        }
    }

    /// Called before a task changes the jump host, where it may rewrite the sources of other tasks.
    pub(super) fn begin_local_work(&self) -> SystemTime {
        if self.digests.sources.begin_local_work() {
            // If the journal cannot be written, the task's own next note stops the run.
            _ = self.write(vec![Note::ChangingJumpHost]);
        }
        SystemTime::now()
    }

    pub(super) fn write(&self, notes: Vec<Note>) -> Result<(), Diagnostic> {
        self.store.append(notes).map_err(unwritable)
    }

    pub(super) fn sync(&self) -> Result<(), Diagnostic> {
        let released = std::mem::take(&mut *self.releasable.lock());
        self.store.sync().map_err(unwritable)?;
        released.iter().for_each(Receipt::acknowledge);
        Ok(())
    }
}

fn unwritable(error: io::Error) -> Diagnostic {
    Diagnostic::invalid(format!("cannot write the run's journal: {error}"))
}
