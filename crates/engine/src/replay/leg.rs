//! Writes down what one loop item does, or a task without a loop.

use std::cell::{Cell, RefCell};

use refit_host::Receipt;
use refit_value::source::Diagnostic;

use super::edits::Edit;
use super::entry::StepEntry;
use super::kept::Kept;
use super::note::{Mark, StepMark};
use super::turn::Turn;
use crate::step::StepReport;

pub struct Leg<'a> {
    pub(super) turn: &'a Turn<'a>,
    index: usize,
    pub(super) earlier: RefCell<StepEntry>,
    pub(super) held: RefCell<Vec<Receipt>>,
    /// Whether a later life would know that the attempt changed its host.
    pub(super) is_change_noted: Cell<bool>,
    /// Whether all the commands of earlier lives are known to have ended.
    pub(super) has_waited: Cell<bool>,
    /// The edit that the node has not answered yet.
    pub(super) editing: Cell<Option<Edit>>,
}

impl<'a> Leg<'a> {
    pub(super) fn new(turn: &'a Turn<'a>, index: usize, earlier: StepEntry) -> Self {
        Self {
            turn,
            index,
            earlier: RefCell::new(earlier),
            held: RefCell::default(),
            is_change_noted: Cell::new(false),
            has_waited: Cell::new(false),
            editing: Cell::default(),
        }
    }

    /// The report of an item that an earlier life finished.
    pub fn earlier_report(&self) -> Option<StepReport> {
        Some(self.earlier.borrow().report.as_ref()?.restore(self.turn.step.clone()))
    }

    pub fn is_under_way(&self) -> bool {
        self.earlier.borrow().is_under_way
    }

    /// Whether its work is still there from before its block started again.
    pub fn stands(&self) -> bool {
        self.earlier.borrow().stands
    }

    pub fn first_attempt(&self) -> u32 {
        self.earlier.borrow().retries + 1
    }

    /// Whether an earlier life began to change the host in this attempt.
    pub fn has_changed(&self) -> bool {
        self.earlier.borrow().has_changed
    }

    pub fn note_change(&self) -> Result<(), Diagnostic> {
        if self.is_change_noted.replace(true) {
            return Ok(());
        }
        self.secure(StepMark::Changing)
    }

    /// Secures a mark about a change, and with the same sync that the step changes its host.
    pub(super) fn secure_change(&self, mark: StepMark) -> Result<(), Diagnostic> {
        if !self.is_change_noted.replace(true) {
            self.note(StepMark::Changing)?;
        }
        self.secure(mark)
    }

    pub fn remember(&self, found: String) -> Result<String, Diagnostic> {
        if let Some(earlier) = &self.earlier.borrow().memo {
            return Ok(earlier.clone());
        }
        self.note(StepMark::Memo(found.clone())).map(|()| found)
    }

    /// Ends an attempt that another follows.
    pub fn retry(&self) {
        if self.note(StepMark::Retried).is_ok() {
            self.release();
        }
        self.earlier.take();
        self.is_change_noted.set(false);
    }

    /// Ends a loop item.
    pub fn end(&self, report: &StepReport) {
        self.end_with(report, None);
    }

    pub(super) fn end_with(&self, report: &StepReport, finished: Option<Mark>) {
        let turn = self.turn;
        let went_wrong = turn.went_wrong(report);
        let has_unseen = self.has_earlier_commands() && !self.has_waited.get();
        let keeps_commands = report.is_in_doubt || (went_wrong && has_unseen);
        let ended = StepMark::Ended { report: Kept::of(report), went_wrong, keeps_commands };
        let files = finished.is_none().then(|| turn.sheet.digester.files_of_item(&turn.scope));
        let read = files.filter(|files| !files.is_empty()).map(StepMark::Read);
        let marks = read.into_iter().chain([ended]).map(|mark| Mark::Step(self.index, mark));
        let marks = marks.chain(finished).collect();
        if !turn.is_cut_short.get() && turn.conclude(marks, report) && !keeps_commands {
            self.release();
        }
        if !self.held.borrow().is_empty() {
            turn.sheet.replay.witnesses.retain();
        }
    }

    fn release(&self) {
        self.turn.sheet.replay.released.lock().extend(self.held.take());
    }

    pub(super) fn note(&self, mark: StepMark) -> Result<(), Diagnostic> {
        self.turn.write(vec![Mark::Step(self.index, mark)]);
        self.turn.verdict()
    }

    /// Returns once a power cut cannot lose the mark.
    pub(super) fn secure(&self, mark: StepMark) -> Result<(), Diagnostic> {
        self.note(mark)?;
        self.turn.sheet.replay.sync().inspect_err(|error| self.turn.halt(error.clone()))
    }
}
