//! Records one task on one host.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use refit_event::{Status, Step};
use refit_value::Value;
use refit_value::source::Diagnostic;

use crate::report::{Report, StepReport};
use crate::resume::choices::{Assumption, Blocks, Edited};
use crate::resume::decide::{SavedTask, TaskState};
use crate::resume::format::{Exact, Note, SavedReport, TaskEnd, TaskNote};
use crate::resume::history::{StepHistory, TaskHistory};
use crate::resume::host::HostJournal;
use crate::resume::task::TaskJournal;
use crate::variables::Scope;

pub struct TaskWriter<'a> {
    pub(super) task: &'a TaskJournal<'a>,
    host: &'a HostJournal,
    pub(super) scope: Scope,
    pub(super) step: Step,
    state: TaskState,
    history: RefCell<TaskHistory>,
    /// The journal has the task's `Began` note. That is written together with its first other note.
    has_begun: Cell<bool>,
    /// A signal has left the task half done, so it gets no result in the journal.
    pub(super) is_cut_short: Cell<bool>,
    /// Why the run has to stop. From then on, nothing is written.
    error: RefCell<Option<Diagnostic>>,
}

impl<'a> TaskWriter<'a> {
    /// From now on, `scope` collects what the task reads.
    pub fn new(
        task: &'a TaskJournal<'a>,
        host: &'a HostJournal,
        saved: &SavedTask,
        scope: &mut Scope,
        step: Step,
    ) -> Self {
        scope.reads = Some(Arc::default());
        Self {
            task,
            host,
            scope: scope.clone(),
            step,
            state: saved.state,
            history: RefCell::new(saved.history.clone()),
            has_begun: Cell::new(matches!(
                saved.state,
                TaskState::Unfinished | TaskState::Finished
            )),
            is_cut_short: Cell::new(false),
            error: RefCell::default(),
        }
    }

    /// The items of a loop that was interrupted. A loop that failed is rendered again instead.
    pub fn earlier_items(&self) -> Option<Value> {
        let history = self.history.borrow();
        history.items.clone().filter(|_| !history.is_reopened)
    }

    /// Records the items of the loop, or that there is no loop.
    pub fn note_items(&self, items: Option<&Value>) {
        if items.is_some() || self.history.borrow().items.is_some() {
            self.history.borrow_mut().set_items(items.cloned());
            self.write(vec![TaskNote::Items(items.cloned().map(Exact))]);
        }
    }

    /// Whether to run a task whose `when` gives `holds`. The answer differs from `holds` only in a
    /// block that was started again. Stops the run if the user has to decide.
    pub fn confirm_when(&self, scope: &Scope, holds: bool) -> Result<bool, Diagnostic> {
        let (journal, first) = (self.task.journal, self.host.first_results.lock());
        if first.when_holds(self.task.task, scope).is_none_or(|first| first == holds) {
            return Ok(holds);
        }
        // The `--blocks restart` that started the block again is no answer to this question.
        let is_answer = first.restarted_in < journal.invocation;
        if let Some(choice) = journal.choices.blocks.filter(|_| is_answer) {
            return Ok(if choice == Blocks::Restart { holds } else { !holds });
        }
        let Step { host, task, .. } = &self.step;
        let (name, verb) = (&task.name, if holds { "run" } else { "be skipped" });
        let error = Diagnostic::invalid(format!(
            "`{name}` would {verb} on {host} only because a block started again, and may have \
             found its own half-done work"
        ))
        .help(
            "resume with `--blocks continue` to decide by what the block found the first time, or \
             with `--blocks restart` to decide by what it has found now",
        );
        Err(self.stop_run(error))
    }

    pub fn only_computes(&self) -> bool {
        self.task.identity.only_computes
    }

    /// A signal has stopped the task between two items or attempts. A resume goes on from there.
    pub fn cut_short(&self) {
        self.is_cut_short.set(true);
    }

    /// Fails if the run has to stop: the journal cannot be written, or the user has to decide
    /// something.
    pub fn check(&self) -> Result<(), Diagnostic> {
        self.error.borrow().clone().map_or(Ok(()), Err)
    }

    /// Ends a task that has a loop.
    pub fn finish_loop(&self, Report { summary, items }: &Report) -> Result<(), Diagnostic> {
        if !self.is_cut_short.get() {
            // The items' results are stored with their steps. The key keeps its place in the
            // result.
            let mut result = summary.result.clone();
            result.extend(items.as_ref().map(|_| ("results".into(), Value::Null)));
            let ending = TaskEnd::Loop {
                summary: SavedReport::with_result(summary, result),
                items: items.as_ref().map(Vec::len),
            };
            self.write_result(vec![self.finished(ending)], summary);
        }
        self.check()
    }

    pub(super) fn take_step(&self, index: usize) -> StepHistory {
        self.scope.reads.iter().for_each(|reads| reads.begin_item());
        self.history.borrow_mut().steps.remove(&index).unwrap_or_default()
    }

    pub(super) fn finished(&self, ending: TaskEnd) -> TaskNote {
        TaskNote::Finished { inputs: self.task.digests.inputs(&self.scope, true), ending }
    }

    /// A task that a signal has ended has to be retried, even under `ignore_errors`.
    pub(super) fn went_wrong(&self, report: &StepReport) -> bool {
        report.went_wrong() && (!report.ignored || self.scope.run.abort.is_requested())
    }

    /// Writes the notes. If `report` ends the host, that is recorded in the same write.
    pub(super) fn write_result(&self, mut notes: Vec<TaskNote>, report: &StepReport) -> bool {
        let is_rescued = self.task.placement.has_rescue
            && report.status() != Status::Unreachable
            && !self.scope.run.abort.is_requested();
        if !self.went_wrong(report) || is_rescued {
            return self.write(notes);
        }
        let is_redone = self.host.is_replaying();
        notes.push(if is_redone { TaskNote::FailedWhenRedone } else { TaskNote::Failed });
        let is_written = self.write(notes);
        if is_redone {
            let (name, host) = (&self.step.task.name, &self.step.host);
            self.stop_run(Diagnostic::invalid(format!("`{name}` failed when {host} ran it again")));
        }
        is_written
    }

    /// The user's `--assume`. Without one, the run stops and says what it cannot know.
    pub(super) fn assumption(&self, question: &str) -> Result<Assumption, Diagnostic> {
        let host = &self.step.host;
        self.task.journal.choices.assumption_for(host).ok_or_else(|| {
            self.stop_run(Diagnostic::invalid(format!("cannot know whether {question}")).help(format!(
                "look at the node, and resume with `--assume {host}=ran` or `--assume {host}=not-run`"
            )))
        })
    }

    /// Keeps the first reason to stop, and returns this one.
    pub(super) fn stop_run(&self, reason: Diagnostic) -> Diagnostic {
        self.error.borrow_mut().get_or_insert_with(|| reason.clone());
        reason
    }

    /// Returns whether the notes were written. If not, [`Self::check`] says why.
    pub(super) fn write(&self, notes: Vec<TaskNote>) -> bool {
        let TaskJournal { journal, identity, digests, .. } = self.task;
        if self.state == TaskState::New
            && journal.choices.edited != Some(Edited::Keep)
            && let Err(reason) = digests.check_same_as_other_hosts(&self.scope)
        {
            self.stop_run(reason);
        }
        if self.error.borrow().is_some() {
            return false;
        }
        let began = (!self.has_begun.replace(true)).then(|| TaskNote::Began {
            identity: identity.clone(),
            number: self.step.task.number,
            inputs: digests.inputs(&self.scope, false),
            retries: (self.state == TaskState::Retry).then(|| self.history.borrow().number),
        });
        let ordinal = self.host.ordinal();
        let filed = |note| Note::Task { host: self.step.host.to_string(), ordinal, note };
        let written = journal.write(began.into_iter().chain(notes).map(filed).collect());
        written.map_err(|error| self.stop_run(error)).is_ok()
    }
}
