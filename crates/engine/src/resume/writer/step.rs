//! Records one loop item, or a task without a loop.

use std::cell::{Cell, RefCell};

use refit_host::Receipt;
use refit_value::source::Diagnostic;

use super::task::TaskWriter;
use crate::report::StepReport;
use crate::resume::format::{Edit, SavedReport, StepNote, TaskEnd, TaskNote};
use crate::resume::history::StepHistory;
use crate::resume::journal::Journal;

pub struct StepWriter<'a> {
    pub(super) task: &'a TaskWriter<'a>,
    index: usize,
    /// What the step had done before the run was resumed.
    pub(super) earlier: RefCell<StepHistory>,
    /// The commands that the node has to keep until the step's result is on disk.
    pub(super) receipts: RefCell<Vec<Receipt>>,
    /// A resumed run would know that the current attempt changed its host.
    pub(super) is_change_noted: Cell<bool>,
    /// All the commands from before the resume are known to have ended.
    pub(super) has_waited: Cell<bool>,
    /// The edit that the node has not answered yet.
    pub(super) pending_edit: Cell<Option<Edit>>,
}

impl<'a> StepWriter<'a> {
    /// `index` is that of the loop item, or 0.
    pub fn begin(task: &'a TaskWriter<'a>, index: usize) -> Self {
        Self {
            task,
            index,
            earlier: RefCell::new(task.take_step(index)),
            receipts: RefCell::default(),
            is_change_noted: Cell::new(false),
            has_waited: Cell::new(false),
            pending_edit: Cell::default(),
        }
    }

    /// The report of an item that had finished before the run was resumed.
    pub fn earlier_report(&self) -> Option<StepReport> {
        Some(self.earlier.borrow().report.as_ref()?.restore(self.task.step.clone()))
    }

    /// Where the step's unfinished commands were sent, whatever `delegate_to` gives now.
    pub fn earlier_delegate(&self) -> Option<String> {
        self.earlier.borrow().commands.first()?.delegate.clone()
    }

    /// Whether the step had got past its `when`. That is not evaluated again, because the step's
    /// own work may have changed the answer.
    pub fn is_under_way(&self) -> bool {
        self.earlier.borrow().is_under_way
    }

    /// Whether its work is still there from before its block was started again.
    pub fn is_still_in_place(&self) -> bool {
        self.earlier.borrow().is_still_in_place
    }

    /// `until` goes on counting where it stopped.
    pub fn first_attempt(&self) -> u32 {
        self.earlier.borrow().retries + 1
    }

    /// Whether this attempt had begun to change the host before the run was resumed.
    pub fn had_changed(&self) -> bool {
        self.earlier.borrow().has_changed
    }

    /// Ends an attempt that did not meet `until`.
    pub fn retry(&self) {
        if self.note(StepNote::Retried).is_ok() {
            self.release_commands();
        }
        self.earlier.take();
        self.is_change_noted.set(false);
    }

    pub fn finish_item(&self, report: &StepReport) {
        self.finish(report, None);
    }

    /// Ends a task that has no loop.
    pub fn finish_task(&self, report: &StepReport) -> Result<(), Diagnostic> {
        self.finish(report, Some(self.task.finished(TaskEnd::Single)));
        self.task.check()
    }

    fn finish(&self, report: &StepReport, end_of_task: Option<TaskNote>) {
        let task = self.task;
        let went_wrong = task.went_wrong(report);
        let has_unseen = self.has_earlier_commands() && !self.has_waited.get();
        let keeps_commands = report.is_in_doubt || (went_wrong && has_unseen);
        let revisions = &self.journal().revisions;
        let delegate =
            report.delegate_with_facts().filter(|_| report.large_variables().count() > 0);
        let _turn = delegate.map(|_| revisions.turn.lock());
        let (saved, changes) = SavedReport::of(report, revisions);
        let ended = if changes.is_empty() {
            StepNote::Ended { report: saved, went_wrong, keeps_commands }
        } else {
            StepNote::EndedWithChanges { report: saved, went_wrong, keeps_commands, changes }
        };
        let sources = end_of_task.is_none().then(|| task.task.digests.item_sources(&task.scope));
        let read = sources.filter(|sources| !sources.is_empty()).map(StepNote::Read);
        let notes = read.into_iter().chain([ended]).map(|note| TaskNote::Step(self.index, note));
        let notes = notes.chain(end_of_task).collect();
        if task.is_cut_short.get() || !task.write_result(notes, report) {
            delegate.into_iter().chain([&report.step.host]).for_each(|it| revisions.forget(it));
        } else if !keeps_commands {
            self.release_commands();
        }
        if !self.receipts.borrow().is_empty() {
            self.journal().markers.keep();
        }
    }

    fn release_commands(&self) {
        self.journal().releasable.lock().extend(self.receipts.take());
    }

    pub(super) fn journal(&self) -> &'a Journal {
        self.task.task.journal
    }

    pub(super) fn has_earlier_commands(&self) -> bool {
        !self.earlier.borrow().commands.is_empty()
    }

    pub(super) fn note(&self, note: StepNote) -> Result<(), Diagnostic> {
        self.task.write(vec![TaskNote::Step(self.index, note)]);
        self.task.check()
    }

    /// Returns once a power cut cannot lose the note.
    pub(super) fn note_and_sync(&self, note: StepNote) -> Result<(), Diagnostic> {
        self.note(note)?;
        self.journal().sync().map_err(|error| self.task.stop_run(error))
    }

    /// Notes one change. The same sync also covers the note that the step changes its host.
    pub(super) fn note_change_and_sync(&self, note: StepNote) -> Result<(), Diagnostic> {
        if !self.is_change_noted.replace(true) {
            self.note(StepNote::Changing)?;
        }
        self.note_and_sync(note)
    }
}
