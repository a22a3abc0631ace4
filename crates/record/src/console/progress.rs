//! How far a play is, for the views on a terminal.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use indexmap::IndexMap;
use refit_event::Status;

use super::page::tone;
use crate::event::{Outcome, RecordedEvent};
use crate::translate::millis;

#[derive(Default)]
pub struct Progress {
    pub play: String,
    hosts: usize,
    /// How many tasks of the play have begun.
    tasks: usize,
    /// By name, since under the free strategy each host announces a task anew.
    open: IndexMap<String, TaskProgress>,
    /// By task number and host.
    running: HashSet<(u64, String)>,
}

pub struct TaskProgress {
    pub name: String,
    /// Its place in the play, from 1.
    pub number: usize,
    /// How many hosts have it to do.
    pub total: usize,
    began: Instant,
    /// The hosts that have finished it, by how it ended.
    pub endings: BTreeMap<HostEnding, Vec<String>>,
}

/// How a task can end on a host, the worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum HostEnding {
    Failed,
    Unreachable,
    Ignored,
    Changed,
    Ok,
    Skipped,
}

impl HostEnding {
    fn of(outcome: &Outcome) -> Self {
        match outcome.status {
            _ if outcome.ignored && outcome.went_wrong() => Self::Ignored,
            Status::Failed | Status::TimedOut => Self::Failed,
            Status::Unreachable => Self::Unreachable,
            Status::Changed => Self::Changed,
            Status::Ok => Self::Ok,
            Status::Skipped => Self::Skipped,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Unreachable => "unreachable",
            Self::Ignored => "ignored",
            Self::Changed => "changed",
            Self::Ok => "ok",
            Self::Skipped => "skipped",
        }
    }

    pub fn style(self) -> anstyle::Style {
        match self {
            Self::Failed => tone::FAILED,
            Self::Unreachable => tone::UNREACHABLE,
            Self::Ignored => tone::WARNING,
            Self::Changed => tone::CHANGED,
            Self::Ok => tone::OK,
            Self::Skipped => tone::SKIPPED,
        }
    }
}

impl Progress {
    /// Gives the tasks that this event shows to be over.
    pub fn follow(&mut self, event: &RecordedEvent) -> Vec<TaskProgress> {
        match event {
            RecordedEvent::PlayStarted { play, hosts, .. } => {
                (self.play, self.hosts, self.tasks) = (play.clone(), hosts.len(), 0);
                self.close()
            }
            RecordedEvent::TaskStarted { task, host_count, .. } => {
                let over = if self.running.is_empty() { self.close() } else { Vec::new() };
                self.tasks += usize::from(!self.open.contains_key(task));
                let task = self.task(task);
                task.total = host_count.unwrap_or(task.total);
                over
            }
            RecordedEvent::StepStarted { at, .. } => {
                self.running.insert((at.task_number, at.host.clone()));
                Vec::new()
            }
            RecordedEvent::HostFinished(outcome) => {
                self.running.remove(&(outcome.at.task_number, outcome.at.host.clone()));
                let is_over = self.task(&outcome.at.task).count(outcome);
                Vec::from_iter(is_over.then(|| self.open.shift_remove(&outcome.at.task)).flatten())
            }
            RecordedEvent::PlayStopped { .. }
            | RecordedEvent::Postponed { .. }
            | RecordedEvent::Error(_)
            | RecordedEvent::Recap { .. }
            | RecordedEvent::RunFinished { .. } => self.close(),
            _ => Vec::new(),
        }
    }

    /// The task that holds the play up.
    pub fn current(&self) -> Option<&TaskProgress> {
        self.open.values().next()
    }

    fn task(&mut self, name: &str) -> &mut TaskProgress {
        self.open.entry(name.to_owned()).or_insert_with(|| TaskProgress {
            name: name.to_owned(),
            number: self.tasks,
            total: self.hosts,
            began: Instant::now(),
            endings: BTreeMap::new(),
        })
    }

    fn close(&mut self) -> Vec<TaskProgress> {
        self.open.drain(..).map(|(_, task)| task).collect()
    }
}

impl TaskProgress {
    pub fn elapsed_ms(&self) -> u64 {
        millis(self.began.elapsed())
    }

    pub fn done(&self) -> usize {
        self.endings.values().map(Vec::len).sum()
    }

    /// How many hosts failed or were unreachable.
    pub fn lost(&self) -> usize {
        self.endings.range(..=HostEnding::Unreachable).map(|(_, hosts)| hosts.len()).sum()
    }

    /// Counts a host that has finished the task. Says whether it was the last.
    fn count(&mut self, outcome: &Outcome) -> bool {
        self.endings.entry(HostEnding::of(outcome)).or_default().push(outcome.at.host.clone());
        self.done() >= self.total
    }
}
