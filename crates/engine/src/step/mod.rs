//! Runs one task on one host.
//!
//! `looping` goes through the task's loop. `item` runs one item, or the task itself if it has no
//! loop: `when`, the attempts of `until`, `changed_when` and `failed_when`. `call` renders the
//! arguments and calls the module, which reaches the engine through `services`. `job` starts a
//! module that the task does not wait for.

mod arguments;
mod call;
mod connection_plugin;
mod container;
mod defaults;
mod invocation;
mod item;
pub mod job;
mod looping;
mod services;
pub mod target;
mod unhonoured;

use std::sync::Arc;
use std::time::Instant;

use refit_event::cue::Cue;
use refit_event::{Event, TaskInfo};
use refit_playbook::Task;
use refit_value::Text;
use refit_value::source::Diagnostic;

use self::item::Execution;
use crate::report::Report;
use crate::resume::{StepWriter, TaskWriter};
use crate::variables::Scope;

/// A failed task is an `Ok` report. An error means that the whole run has to stop.
///
/// The result is emitted before it is journalled. If refit is killed between the two, the events
/// have the result twice after a resume, which is better than not at all.
pub fn run(
    task: &Task,
    info: &Arc<TaskInfo>,
    host: &Text,
    journal: &TaskWriter<'_>,
    mut scope: Scope,
) -> Result<Report, Diagnostic> {
    let (began, execution) = (Instant::now(), Execution { task, info, host, journal });
    let show = |scope: &Scope, report: &Report| {
        let finished = report.summary.finished(began.elapsed());
        if execution.is_shown(&report.summary) {
            scope.run.sink().emit(Event::HostFinished(finished));
        } else {
            scope.run.sink().cue(Cue::IncludeChosen(finished));
        }
    };
    scope.run.sink().cue(Cue::HostStarted { task: info, host });
    if let Some(repeat) = &task.repeat {
        let report = looping::run(&execution, repeat, &mut scope);
        show(&scope, &report);
        return journal.finish_loop(&report).map(|()| report);
    }
    journal.note_items(None);
    let writer = StepWriter::begin(journal, 0);
    let report = Report { summary: execution.run_item(&mut scope, None, &writer), items: None };
    show(&scope, &report);
    writer.finish_task(&report.summary).map(|()| report)
}
