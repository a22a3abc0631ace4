//! One task on one host: its loop, its conditions, its retries and its module.

mod arguments;
mod attempt;
mod call;
mod keywords;
mod repeat;
mod report;
pub mod target;

use std::sync::Arc;
use std::time::Instant;

pub use keywords::Resolver;
pub use report::{IncludeRequest, Report, StepReport};

use super::variables::{HostState, Scope};
use crate::event::{Event, Item, Status, Step, TaskInfo};
use crate::playbook::{Action, Task};

pub struct Execution<'a> {
    pub task: &'a Task,
    pub info: &'a Arc<TaskInfo>,
    pub host: &'a HostState,
    /// Counts the tasks that the host has begun.
    pub ordinal: u64,
}

impl Execution<'_> {
    pub fn run(&self, mut scope: Scope) -> Report {
        let began = Instant::now();
        let report = match &self.task.repeat {
            Some(repeat) => self.run_loop(repeat, &mut scope),
            None => Report { summary: self.run_item(&mut scope, None), items: None },
        };
        if self.is_news(&report.summary) {
            scope.run.sink().emit(Event::HostFinished(report.summary.finished(began.elapsed())));
        }
        report
    }

    /// An include that succeeds is announced when it is loaded.
    fn is_news(&self, report: &StepReport) -> bool {
        !matches!((&self.task.action, report.status()), (Action::Include(_), Status::Ok))
    }

    fn step(&self, item: Option<Item>) -> Step {
        Step { item, ..Step::first(self.info, &self.host.name) }
    }
}
