//! How far a play is, for the views on a terminal.

use std::collections::HashSet;
use std::time::Instant;

use indexmap::IndexMap;
use refit_event::Status;

use super::page::tone;
use crate::entry::{Entry, Outcome};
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
    /// In the order of [`ENDINGS`].
    hosts: [Vec<String>; ENDINGS.len()],
}

/// How a task can end on a host, the worst first.
const ENDINGS: [(&str, anstyle::Style); 6] = [
    ("failed", tone::FAILED),
    ("unreachable", tone::UNREACHABLE),
    ("ignored", tone::WARNING),
    ("changed", tone::CHANGED),
    ("ok", tone::OK),
    ("skipped", tone::SKIPPED),
];

impl Progress {
    /// Gives the tasks that this entry shows to be over.
    pub fn follow(&mut self, entry: &Entry) -> Vec<TaskProgress> {
        match entry {
            Entry::PlayStarted { play, hosts, .. } => {
                (self.play, self.hosts, self.tasks) = (play.clone(), hosts.len(), 0);
                self.close()
            }
            Entry::TaskStarted { task, host_count, .. } => {
                let over = if self.running.is_empty() { self.close() } else { Vec::new() };
                self.tasks += usize::from(!self.open.contains_key(task));
                let task = self.task(task);
                task.total = host_count.unwrap_or(task.total);
                over
            }
            Entry::StepStarted { at, .. } => {
                self.running.insert((at.task_number, at.host.clone()));
                Vec::new()
            }
            Entry::HostFinished(outcome) => {
                self.running.remove(&(outcome.at.task_number, outcome.at.host.clone()));
                let is_over = self.task(&outcome.at.task).count(outcome);
                Vec::from_iter(is_over.then(|| self.open.shift_remove(&outcome.at.task)).flatten())
            }
            Entry::PlayStopped { .. }
            | Entry::Postponed { .. }
            | Entry::Error(_)
            | Entry::Recap { .. }
            | Entry::RunFinished { .. } => self.close(),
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
            hosts: Default::default(),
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
        self.hosts.iter().map(Vec::len).sum()
    }

    /// How many hosts failed or were unreachable.
    pub fn lost(&self) -> usize {
        self.hosts[0].len() + self.hosts[1].len()
    }

    /// Each ending that some host had, the worst first.
    pub fn endings(&self) -> impl Iterator<Item = (&'static str, anstyle::Style, &[String])> {
        let all = ENDINGS.into_iter().zip(&self.hosts).filter(|(_, hosts)| !hosts.is_empty());
        all.map(|((word, style), hosts)| (word, style, hosts.as_slice()))
    }

    /// Says whether that was its last host.
    fn count(&mut self, outcome: &Outcome) -> bool {
        let ending = match outcome.status {
            _ if outcome.ignored && outcome.went_wrong() => 2,
            Status::Failed | Status::TimedOut => 0,
            Status::Unreachable => 1,
            Status::Changed => 3,
            Status::Ok => 4,
            Status::Skipped => 5,
        };
        self.hosts[ending].push(outcome.at.host.clone());
        self.done() >= self.total
    }
}
