//! One task on one host: its loop, its conditions, its retries and its module.

mod arguments;
mod attempt;
mod call;
mod defaults;
mod keywords;
mod repeat;
mod report;
pub mod target;
mod unhonoured;

use std::sync::Arc;
use std::time::Instant;

pub use keywords::Resolver;
pub use report::{IncludeRequest, Report, StepReport};

use refit_event::{Event, Item, Status, Step, TaskInfo};
use refit_playbook::{Action, Task};
use refit_value::source::Diagnostic;

use super::replay::Turn;
use super::variables::{HostState, Scope};

pub struct Execution<'a> {
    pub task: &'a Task,
    pub info: &'a Arc<TaskInfo>,
    pub host: &'a HostState,
    pub turn: Turn<'a>,
}

impl Execution<'_> {
    /// Fails only if the whole run must stop. A result is shown before it is journalled, so that a
    /// kill between the two leaves it in the events twice, rather than not at all.
    pub fn run(&self, mut scope: Scope) -> Result<Report, Diagnostic> {
        let began = Instant::now();
        let show = |scope: &Scope, report: &StepReport| {
            if self.is_news(report) {
                scope.run.sink().emit(Event::HostFinished(report.finished(began.elapsed())));
            }
        };
        if let Some(repeat) = &self.task.repeat {
            let report = self.run_loop(repeat, &mut scope);
            show(&scope, &report.summary);
            return self.turn.finish_loop(&report).map(|()| report);
        }
        self.turn.keep_items(None);
        let leg = self.turn.leg(0);
        let summary = self.run_item(&mut scope, None, &leg);
        show(&scope, &summary);
        self.turn.finish_single(&leg, &summary).map(|()| Report { summary, items: None })
    }

    /// An include that succeeds is announced when it is loaded.
    fn is_news(&self, report: &StepReport) -> bool {
        !matches!((&self.task.action, report.status()), (Action::Include(_), Status::Ok))
    }

    fn step(&self, item: Option<Item>) -> Step {
        Step { item, ..Step::first(self.info, &self.host.name) }
    }
}
