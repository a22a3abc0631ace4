//! What the journal has about one task on one host.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use refit_event::Step;
use refit_value::Value;

use super::step::StepHistory;
use crate::report::{Report, StepReport};
use crate::resume::format::{Identity, Inputs, SavedReport, TaskEnd, TaskNote, digest};
use crate::resume::loop_reports::LoopReports;

#[derive(Clone, Default)]
pub struct TaskHistory {
    pub identity: Identity,
    /// Its number in the events. Zero for a task that the journal does not have.
    pub number: u64,
    pub inputs: Inputs,
    /// The items of its loop.
    pub items: Option<Value>,
    /// By the index of the item.
    pub steps: BTreeMap<usize, StepHistory>,
    /// Present once it has finished.
    pub ending: Option<TaskEnd>,
    /// The invocations in which it began and finished.
    pub began_in: usize,
    pub finished_in: usize,
    /// It is being retried, so its loop has to be rendered again.
    pub is_reopened: bool,
    /// If its block starts again, the ordinal of that block's first task.
    pub restarted_block: Option<u64>,
    /// Where it began among the notes of all hosts.
    pub position: u64,
    /// If its block has started again: the latest invocation that did so, and the task as it first
    /// finished.
    pub first_run: Option<(usize, Arc<TaskHistory>)>,
}

impl TaskHistory {
    pub fn add(&mut self, note: TaskNote, invocation: usize) {
        match note {
            TaskNote::Items(items) => self.set_items(items.map(|items| items.0)),
            TaskNote::Step(index, note) => self.steps.entry(index).or_default().add(note),
            TaskNote::Finished { inputs, ending } => {
                self.inputs.update(inputs);
                (self.ending, self.finished_in) = (Some(ending), invocation);
            }
            TaskNote::FailedWhenRedone => self.reopen(),
            // The rest are about the host.
            _ => {}
        }
    }

    /// Whether one of its commands may still be running.
    pub fn awaits_command(&self) -> bool {
        self.steps.values().any(|step| !step.commands.is_empty())
    }

    pub fn went_wrong(&self) -> bool {
        self.steps.values().any(|step| step.went_wrong)
    }

    /// Whether a lost connection or a signal ended it, rather than a failure of its own.
    pub fn was_cut_off(&self) -> bool {
        let mut reports = self.steps.values().filter_map(|step| step.report.as_ref());
        self.awaits_command() || reports.any(|it| it.says("unreachable") || it.says("interrupted"))
    }

    /// Whether running it again would repeat a command. `except_failed` leaves out the commands
    /// that failed, which the user expects a resume to repeat.
    pub fn ran_command(&self, except_failed: bool) -> bool {
        self.steps.values().any(|step| step.ran_command && !(except_failed && step.went_wrong))
    }

    /// The steps that may have changed a host.
    pub fn changes(&self) -> impl Iterator<Item = &StepHistory> {
        self.steps.values().filter(|step| !self.identity.only_computes && step.may_have_changed())
    }

    pub fn may_have_changed(&self) -> bool {
        self.changes().next().is_some()
    }

    /// The steps whose work a rollback could undo: they brought a host into some state, or found it
    /// so.
    pub fn work(&self) -> impl Iterator<Item = &StepHistory> {
        let is_work =
            |step: &StepHistory| step.may_have_changed() || step.reported_file().is_managed;
        let steps = self.steps.values().filter(|_| !self.identity.only_computes);
        steps.filter(move |step| !step.went_wrong && is_work(step))
    }

    pub fn notified(&self) -> impl Iterator<Item = &String> {
        self.steps.values().filter_map(|step| step.report.as_ref()).flat_map(SavedReport::notified)
    }

    /// The task as it is retried when its block starts again. `is_untouched` says that its work is
    /// surely still in place.
    pub fn restarted(&self, block: u64, invocation: usize, is_untouched: bool) -> Self {
        let has_result = self.ending.is_some() && !self.went_wrong();
        let first = self.first_run.as_ref().map(|(_, task)| Arc::clone(task));
        let first_run = first.or_else(|| has_result.then(|| Arc::new(self.clone())));
        let first_run = first_run.map(|task| (invocation, task));
        let mut task = Self { restarted_block: Some(block), first_run, ..self.clone() };
        for step in task.steps.values_mut().filter(|step| !step.went_wrong) {
            let has_run = step.report.as_ref().is_some_and(|it| !it.was_ruled_out());
            let is_still_in_place = is_untouched && (has_run || step.is_still_in_place);
            step.start_again();
            step.is_still_in_place = is_still_in_place;
        }
        task.reopen();
        task
    }

    /// Prepares a retry: forgets the steps that failed, and keeps the items that succeeded.
    pub fn reopen(&mut self) {
        (self.ending, self.is_reopened) = (None, true);
        if self.identity.only_computes {
            self.steps.clear();
        }
        for step in self.steps.values_mut().filter(|step| step.went_wrong) {
            (step.report, step.retries, step.went_wrong) = (None, 0, false);
            step.sources.clear();
            step.edits.iter_mut().for_each(|edit| edit.is_retried = true);
        }
    }

    /// Makes the steps unfinished whose jobs ended with refit, so that they start them again.
    pub fn reopen_jobs(&mut self, is_cut_off: impl Fn(&str) -> bool) {
        for step in self.steps.values_mut().filter(|it| it.job.as_deref().is_some_and(&is_cut_off))
        {
            (step.report, step.is_under_way, self.ending) = (None, true, None);
        }
    }

    /// The user's fix may add, remove or move loop items, so each step is matched to its item by
    /// value.
    pub fn set_items(&mut self, items: Option<Value>) {
        self.is_reopened = false;
        let old = std::mem::replace(&mut self.items, items);
        let steps = std::mem::take(&mut self.steps);
        let Some((old, new)) = old.as_ref().zip(self.items.as_ref()) else { return };
        let [old, new] =
            [old, new].map(|items| items.one_or_many().chunks(1).map(digest).collect::<Vec<_>>());
        let (stayed, moved): (BTreeMap<_, _>, BTreeMap<_, _>) =
            steps.into_iter().partition(|(index, _)| old.get(*index) == new.get(*index));
        let mut places = HashMap::<u64, VecDeque<usize>>::new();
        for (index, item) in new.iter().enumerate().filter(|(index, _)| !stayed.contains_key(index))
        {
            places.entry(*item).or_default().push_back(index);
        }
        let place = |(index, step): (usize, StepHistory)| {
            Some((places.get_mut(old.get(index)?)?.pop_front()?, step))
        };
        self.steps = moved.into_iter().filter_map(place).chain(stayed).collect();
    }

    /// Whether `when` skipped all of it.
    pub fn was_ruled_out(&self) -> bool {
        let is_ruled_out =
            |step: &StepHistory| step.report.as_ref().is_some_and(SavedReport::was_ruled_out);
        self.ending.is_some() && self.steps.values().all(is_ruled_out)
    }

    /// The report of a task that has finished.
    pub fn report(&self, step: &Step) -> Option<Report> {
        let restore = |index: usize| -> Option<StepReport> {
            Some(self.steps.get(&index)?.report.as_ref()?.restore(step.clone()))
        };
        Some(match self.ending.as_ref()? {
            TaskEnd::Single => Report { summary: restore(0)?, items: None },
            TaskEnd::Loop { summary, items: None } => {
                Report { summary: summary.restore(step.clone()), items: None }
            }
            TaskEnd::Loop { summary, items: Some(count) } => {
                let mut items = LoopReports::new(step.task.is_registered);
                for index in 0..*count {
                    items.push(restore(index)?);
                }
                let items = items.finish();
                let mut summary = summary.restore(step.clone());
                let results: Value = items.iter().map(|item| item.result.clone()).collect();
                summary.result.set("results", results);
                Report { summary, items: Some(items) }
            }
        })
    }
}
