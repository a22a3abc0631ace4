//! The journal as one call of a module sees it.

use std::cell::Cell;
use std::sync::Arc;
use std::time::SystemTime;

use refit_event::Step;
use refit_host::Host;
use refit_module::{Context, EditedFile, Failure, GeneratedName, Purpose, Ticket};
use refit_value::Map;

use super::job::JobJournal;
use super::step::StepWriter;
use super::{commands, edits};
use crate::resume::format::{Note, StepNote};

/// What the engine itself tells the journal about a module.
pub trait RunNotes {
    /// The module works on the jump host. A source that changes during that work was changed by the
    /// run itself, and is not taken for an edit by the user.
    fn uses_jump_host(&self);

    /// The module keeps state in memory, so the run cannot be resumed from the middle.
    fn holds_state(&self);
}

pub struct CallJournal<'a> {
    writer: &'a StepWriter<'a>,
    step: &'a Step,
    arguments: &'a Map,
    is_on_jump_host: Cell<bool>,
    /// When the call began to change the jump host.
    local_work: Cell<Option<SystemTime>>,
}

impl<'a> CallJournal<'a> {
    pub fn begin(writer: &'a StepWriter<'a>, step: &'a Step, arguments: &'a Map) -> Self {
        Self {
            writer,
            step,
            arguments,
            is_on_jump_host: Cell::new(false),
            local_work: Cell::default(),
        }
    }

    /// For a module that is to run in the background.
    pub fn begin_job(&self) -> Result<JobJournal, Failure> {
        JobJournal::begin(self.writer)
    }

    /// Call this before the module runs.
    pub fn await_earlier_commands(&self, cx: &Context<'_>) -> Result<(), Failure> {
        commands::await_earlier(self.writer, cx)
    }

    pub fn end(&self) {
        if let Some(began) = self.local_work.get() {
            self.writer.journal().digests.sources.end_local_work(began);
        }
    }

    fn begin_work(&self) {
        if self.is_on_jump_host.get() && self.local_work.get().is_none() {
            self.local_work.set(Some(self.writer.journal().begin_local_work()));
        }
    }
}

impl RunNotes for CallJournal<'_> {
    fn uses_jump_host(&self) {
        self.is_on_jump_host.set(true);
    }

    fn holds_state(&self) {
        // If the journal cannot be written, the task's own next note stops the run.
        _ = self.writer.journal().write(vec![Note::HeldState]);
    }
}

impl refit_module::Journal for CallJournal<'_> {
    fn note_change(&self) -> Result<(), Failure> {
        self.begin_work();
        if self.writer.is_change_noted.replace(true) {
            return Ok(());
        }
        Ok(self.writer.note_and_sync(StepNote::Changing)?)
    }

    fn ticket(&self, host: &Arc<dyn Host>, purpose: Purpose<'_>) -> Result<Ticket, Failure> {
        self.begin_work();
        commands::ticket(self.writer, self.step, &**host, purpose)
    }

    fn resumes_command(&self) -> bool {
        self.writer.has_earlier_commands()
    }

    fn remember(&self, found: String) -> Result<String, Failure> {
        if let Some(earlier) = &self.writer.earlier.borrow().memo {
            return Ok(earlier.clone());
        }
        self.writer.note(StepNote::Memo(found.clone()))?;
        Ok(found)
    }

    fn finds_edit(&self, file: &EditedFile<'_>) -> Result<bool, Failure> {
        Ok(edits::is_in_place(self.writer, file, self.arguments)?)
    }

    fn begin_edit(
        &self,
        file: &EditedFile<'_>,
        after: &[u8],
        accumulates: bool,
    ) -> Result<(), Failure> {
        Ok(edits::begin(self.writer, file, after, accumulates, self.arguments)?)
    }

    fn end_edit(&self, was_made: bool) -> Result<(), Failure> {
        Ok(edits::end(self.writer, was_made)?)
    }

    fn note_name(&self, subject: &str, name: &str) -> Result<(), Failure> {
        let note = StepNote::Named { subject: subject.into(), name: name.into() };
        Ok(self.writer.note_change_and_sync(note)?)
    }

    fn note_finding(&self, subject: &str, finding: &str) -> Result<(), Failure> {
        Ok(self.writer.note(StepNote::Named { subject: subject.into(), name: finding.into() })?)
    }

    fn earlier_name(&self, subject: &str) -> Option<GeneratedName> {
        self.writer.earlier.borrow().names.get(subject).cloned()
    }
}
