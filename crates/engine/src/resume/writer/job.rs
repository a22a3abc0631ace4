//! The journal as a module sees it that runs in the background, after its task has finished.
//!
//! Such a job ends with refit. A resume starts it again under the same id, unless it had begun
//! something that must not be repeated.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use refit_host::{Host, Receipt};
use refit_module::job::JobKind;
use refit_module::{EditedFile, Failure, GeneratedName, Purpose, Ticket};

use super::call::RunNotes;
use super::step::StepWriter;
use crate::resume::format::{JobProgress, JournalStore, Note, StepNote};
use crate::resume::markers::new_id;

pub struct JobJournal {
    pub jid: String,
    /// How far the job had got before the run was resumed.
    pub earlier: Option<JobProgress>,
    store: Arc<dyn JournalStore>,
    noted: Cell<Option<JobProgress>>,
    receipts: RefCell<Vec<Receipt>>,
}

impl JobJournal {
    pub(super) fn begin(writer: &StepWriter<'_>) -> Result<Self, Failure> {
        let jid = writer.earlier.borrow().job.clone();
        let jid = jid.unwrap_or_else(|| JobKind::Module.new_jid());
        writer.note_and_sync(StepNote::Job(jid.clone()))?;
        let earlier = writer.journal().past.lock().jobs.get(&jid).copied();
        let store = Arc::clone(&writer.journal().store);
        Ok(Self { jid, earlier, store, noted: Cell::new(earlier), receipts: RefCell::default() })
    }

    /// Call this once the node has the job's result.
    pub fn end(&self) -> Result<(), Failure> {
        self.note(JobProgress::Ended)
    }

    fn note(&self, progress: JobProgress) -> Result<(), Failure> {
        if self.noted.get() < Some(progress) {
            let written = self.store.append(vec![Note::Job { jid: self.jid.clone(), progress }]);
            written.and_then(|()| self.store.sync()).map_err(|error| {
                Failure::new(format!("cannot write the run's journal: {error}"))
            })?;
            self.noted.set(Some(progress));
        }
        Ok(())
    }
}

/// No resume attaches to the job's commands, so the node need not keep them.
impl Drop for JobJournal {
    fn drop(&mut self) {
        self.receipts.get_mut().iter().for_each(Receipt::acknowledge);
    }
}

impl RunNotes for JobJournal {
    /// A source that the job changes is taken for an edit, about which a resume asks.
    fn uses_jump_host(&self) {}

    fn holds_state(&self) {
        // If the journal cannot be written, the next task's note stops the run.
        _ = self.store.append(vec![Note::HeldState]);
    }
}

impl refit_module::Journal for JobJournal {
    fn note_change(&self) -> Result<(), Failure> {
        self.note(JobProgress::Changing)
    }

    fn ticket(&self, host: &Arc<dyn Host>, purpose: Purpose<'_>) -> Result<Ticket, Failure> {
        if !matches!(purpose, Purpose::Part(_)) {
            self.note(JobProgress::Unrepeatable)?;
        }
        let id = new_id();
        self.receipts.borrow_mut().push(host.receipt(id.clone()));
        Ok(Ticket { id, is_assumed_done: false })
    }

    fn resumes_command(&self) -> bool {
        false
    }

    fn remember(&self, found: String) -> Result<String, Failure> {
        self.note(JobProgress::Unrepeatable).map(|()| found)
    }

    fn finds_edit(&self, _: &EditedFile<'_>) -> Result<bool, Failure> {
        Ok(false)
    }

    fn begin_edit(&self, _: &EditedFile<'_>, _: &[u8], accumulates: bool) -> Result<(), Failure> {
        self.note(if accumulates { JobProgress::Unrepeatable } else { JobProgress::Changing })
    }

    fn end_edit(&self, _: bool) -> Result<(), Failure> {
        Ok(())
    }

    fn note_name(&self, _: &str, _: &str) -> Result<(), Failure> {
        self.note(JobProgress::Changing)
    }

    fn note_finding(&self, _: &str, _: &str) -> Result<(), Failure> {
        Ok(())
    }

    fn earlier_name(&self, _: &str) -> Option<GeneratedName> {
        None
    }
}
