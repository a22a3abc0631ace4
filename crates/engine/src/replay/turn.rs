//! Writes down what one task does on one host.

use std::cell::{Cell, RefCell};

use refit_event::{Status, Step};
use refit_value::Value;
use refit_value::source::Diagnostic;

use super::Replay;
use super::entry::Entry;
use super::hindsight::Hindsight;
use super::identity::Identity;
use super::inputs::Digester;
use super::kept::Kept;
use super::leg::Leg;
use super::note::{Ending, Mark, Note};
use super::recall::{Recall, Start};
use super::stored::Exact;
use crate::step::{Report, StepReport};
use crate::variables::Scope;

/// What the turns of one task share.
pub struct Sheet<'a> {
    pub replay: &'a Replay,
    pub identity: Identity,
    pub digester: Digester<'a>,
    /// Whether a `rescue` takes on a host that fails the task.
    pub has_rescue: bool,
}

pub struct Turn<'a> {
    pub(super) sheet: &'a Sheet<'a>,
    pub(super) scope: Scope,
    pub(super) step: Step,
    pub(super) hindsight: Hindsight,
    ordinal: u64,
    entry: RefCell<Entry>,
    /// `GoingOn` once the journal has the entry.
    start: Cell<Start>,
    /// No earlier life has worked on it.
    is_new: bool,
    /// An interrupt has left the task half done.
    pub(super) is_cut_short: Cell<bool>,
    /// Why the run cannot go on. From then on, nothing is written.
    stop: RefCell<Option<Diagnostic>>,
}

impl<'a> Turn<'a> {
    pub fn new(
        sheet: &'a Sheet<'a>,
        recall: &Recall,
        scope: &Scope,
        step: Step,
        hindsight: Hindsight,
    ) -> Self {
        Self {
            sheet,
            scope: scope.clone(),
            step,
            hindsight,
            ordinal: recall.ordinal,
            entry: RefCell::new(recall.entry.clone()),
            start: Cell::new(recall.start),
            is_new: recall.start == Start::Afresh,
            is_cut_short: Cell::new(false),
            stop: RefCell::default(),
        }
    }

    /// The items that an earlier life was going through.
    pub fn earlier_items(&self) -> Option<Value> {
        let entry = self.entry.borrow();
        entry.items.clone().filter(|_| !entry.is_reopened)
    }

    /// Notes the items of the loop, or that there is none.
    pub fn keep_items(&self, items: Option<&Value>) {
        if items.is_some() || self.entry.borrow().items.is_some() {
            self.entry.borrow_mut().set_items(items.cloned());
            self.write(vec![Mark::Items(items.cloned().map(Exact))]);
        }
    }

    pub fn leg(&self, index: usize) -> Leg<'_> {
        self.scope.reads.iter().for_each(|reads| reads.begin_item());
        Leg::new(self, index, self.entry.borrow_mut().steps.remove(&index).unwrap_or_default())
    }

    pub fn only_computes(&self) -> bool {
        self.sheet.identity.only_computes
    }

    pub fn cut_short(&self) {
        self.is_cut_short.set(true);
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.borrow().is_some()
    }

    /// Ends a task that has no loop.
    pub fn finish_single(&self, leg: &Leg<'_>, report: &StepReport) -> Result<(), Diagnostic> {
        leg.end_with(report, Some(self.finished(Ending::Single)));
        self.stop.take().map_or(Ok(()), Err)
    }

    pub fn finish_loop(&self, Report { summary, items }: &Report) -> Result<(), Diagnostic> {
        if !self.is_cut_short.get() {
            let mut result = summary.result.clone();
            result.extend(items.as_ref().map(|_| ("results".into(), Value::Null)));
            let ending = Ending::Loop {
                summary: Kept::with_result(summary, result),
                items: items.as_ref().map(Vec::len),
            };
            self.conclude(vec![self.finished(ending)], summary);
        }
        self.stop.take().map_or(Ok(()), Err)
    }

    fn finished(&self, ending: Ending) -> Mark {
        Mark::Finished { inputs: self.sheet.digester.inputs(&self.scope, true), ending }
    }

    /// A task that the user has ended is no result to go on from, whatever covers its failure.
    pub(super) fn went_wrong(&self, report: &StepReport) -> bool {
        report.is_trouble() && (!report.ignored || self.scope.run.abort.is_requested())
    }

    /// Writes the marks, together with what `report` means for the host.
    pub(super) fn conclude(&self, mut marks: Vec<Mark>, report: &StepReport) -> bool {
        let is_rescued = self.sheet.has_rescue
            && report.status() != Status::Unreachable
            && !self.scope.run.abort.is_requested();
        if !self.went_wrong(report) || is_rescued {
            return self.write(marks);
        }
        let Step { host, task, .. } = &self.step;
        let is_redone = self.sheet.replay.is_beyond(host, self.ordinal);
        marks.push(if is_redone { Mark::Reopened } else { Mark::Failed });
        let is_written = self.write(marks);
        if is_redone {
            let name = &task.name;
            self.halt(Diagnostic::invalid(format!("`{name}` failed when {host} ran it again")));
        }
        is_written
    }

    pub(super) fn halt(&self, reason: Diagnostic) {
        self.stop.borrow_mut().get_or_insert(reason);
    }

    pub fn verdict(&self) -> Result<(), Diagnostic> {
        self.stop.borrow().clone().map_or(Ok(()), Err)
    }

    pub(super) fn write(&self, marks: Vec<Mark>) -> bool {
        if self.is_new
            && let Err(reason) = self.sheet.digester.check_like_others(&self.scope)
        {
            self.halt(reason);
        }
        if self.is_stopped() {
            return false;
        }
        let start = self.start.replace(Start::GoingOn);
        let began = (start != Start::GoingOn).then(|| Mark::Began {
            identity: self.sheet.identity.clone(),
            number: self.step.task.number,
            inputs: self.sheet.digester.inputs(&self.scope, false),
            adopts: (start == Start::Adopting).then(|| self.entry.borrow().number),
        });
        let note =
            |mark| Note::Task { host: self.step.host.to_string(), ordinal: self.ordinal, mark };
        let written = self.sheet.replay.write(began.into_iter().chain(marks).map(note).collect());
        written.map_err(|error| self.halt(error)).is_ok()
    }
}
