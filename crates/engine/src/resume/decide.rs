//! Decides what a host does with the task that it has reached: run it, go on with it, or use its
//! saved result.

use refit_event::Step;
use refit_playbook::{Action, Keyword, Task};
use refit_value::Value;
use refit_value::source::Diagnostic;

use super::choices::Edited;
use super::format::Identity;
use super::history::TaskHistory;
use super::host::HostJournal;
use super::inputs::InputDigests;
use super::journal::Journal;
use crate::report::Report;
use crate::variables::Scope;

const OTHER_HOSTS_ADVICE: &str = "a host that had failed is back, or the project has changed: resume with \
    `--edited redo` to run such tasks again, or with `--edited keep` to leave them as they are";

/// What the journal has of one task on one host.
pub struct SavedTask {
    pub(super) state: TaskState,
    pub(super) history: TaskHistory,
}

/// The documentation of [`resume`](super) describes these.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TaskState {
    New,
    Retry,
    Unfinished,
    Finished,
}

impl SavedTask {
    /// `number` is the one that the task had in the events, or zero.
    fn new(number: u64) -> Self {
        Self { state: TaskState::New, history: TaskHistory { number, ..TaskHistory::default() } }
    }

    pub fn is_finished(&self) -> bool {
        self.state == TaskState::Finished
    }

    /// The report of a finished task.
    ///
    /// Its `notify` is taken from the playbook as it is now, unless that is a template. The user
    /// can therefore correct a name that matched no handler, and resume.
    pub fn report(&self, task: &Task, step: &Step) -> Option<Report> {
        let mut report = self.history.report(step)?;
        let written = task.keywords.get(Keyword::Notify).next().cloned().unwrap_or_default();
        if !written.needs_rendering() {
            let names: Vec<_> = written.one_or_many().iter().map(Value::to_string).collect();
            let steps = report.items.iter_mut().flatten().chain([&mut report.summary]);
            steps
                .filter(|step| !step.says("skipped"))
                .for_each(|step| step.notify.clone_from(&names));
        }
        Some(report)
    }
}

/// Takes the host's current task out of the past. Fails if a change needs the user's decision.
pub fn decide(
    journal: &Journal,
    identity: &Identity,
    digests: &InputDigests<'_>,
    notified_as: &[String],
    host: &HostJournal,
    scope: impl FnOnce() -> Result<Scope, Diagnostic>,
) -> Result<SavedTask, Diagnostic> {
    let (name, ordinal, choice) = (&host.name, host.ordinal(), journal.choices.edited);
    let mut past = journal.past.lock();
    let Some(of_host) = past.hosts.get_mut(name.as_str()) else { return Ok(SavedTask::new(0)) };

    // Nothing is filed under this ordinal: the task is new, or it is one to try again.
    let Some(mut history) = of_host.tasks.remove(&ordinal) else {
        if of_host.is_beyond(ordinal) {
            return Err(reordered(&format!("{name} has passed `{}`", identity.label)));
        }
        let Some(mut history) = of_host.take_retry(ordinal, identity) else {
            return Ok(SavedTask::new(0));
        };
        drop(past);
        check_items(name, &mut history, digests, choice)?;
        return Ok(SavedTask { state: TaskState::Retry, history });
    };
    let is_fixable = past.fixable.contains(&history.identity);
    let knows_rewrites = past.killed_during_local_work.is_empty();
    drop(past);

    // Is it still the same task?
    let earlier = &history.identity;
    let only_computes = earlier.only_computes && identity.only_computes;
    let may_differ = (is_fixable || only_computes) && earlier.label == identity.label;
    if !may_differ && !earlier.is_same_task(identity) {
        let (old, new) = (&earlier.label, &identity.label);
        let other = if old == new { "another " } else { "" };
        return Err(reordered(&format!("`{new}` stands where {name} ran {other}`{old}`")));
    }

    // What has changed since it ran? Its own failure may be fixed by changing files or other hosts.
    let (scope, is_finished) = (scope()?, history.ending.is_some());
    let awaits_fix = is_fixable && (!is_finished || history.went_wrong());
    let edit = earlier.edited_part(identity, history.was_ruled_out()).map(str::to_owned);
    let edit = edit.or_else(|| digests.changed_variable(&history.inputs, &scope));
    let source = if awaits_fix { None } else { digests.changed_source(&history.inputs.sources) };
    let mut items = history.steps.values().filter(|_| is_finished || only_computes);
    let source = source.or_else(|| items.find_map(|step| digests.changed_source(&step.sources)));
    let other_hosts = digests.changed_other_hosts(&history.inputs, &scope).filter(|_| !awaits_fix);

    // A task that only computes is evaluated again, with two exceptions. An include or `meta` could
    // lead the host to other tasks than it has run. And a source may have been rewritten by the
    // run.
    let again = SavedTask::new(history.number);
    let task = scope.task.as_deref();
    let steers = task.is_some_and(|task| !matches!(task.action, Action::Module(_)));
    let is_outdated = edit.is_some()
        || (other_hosts.is_some() && !steers)
        || (source.is_some() && knows_rewrites);
    if only_computes && is_outdated {
        return Ok(again);
    }
    if is_finished && host.has_notified_since(notified_as, history.finished_in, true) {
        return Ok(again);
    }

    // For any other task, the user decides.
    let edit = edit.filter(|_| !is_fixable).or(source);
    let is_edit = edit.is_some();
    match (edit.or(other_hosts), choice) {
        (Some(_), Some(Edited::Redo)) if !history.awaits_command() => return Ok(again),
        (Some(what), None) => {
            let verb = if is_finished { "finished" } else { "began" };
            let error = changed(&what, &format!("`{}` {verb} on {name}", identity.label));
            return Err(if is_edit { error } else { error.help(OTHER_HOSTS_ADVICE) });
        }
        _ if is_finished => return Ok(SavedTask { state: TaskState::Finished, history }),
        _ => {}
    }
    check_items(name, &mut history, digests, choice)?;
    Ok(SavedTask { state: TaskState::Unfinished, history })
}

/// Checks the sources of the items that an unfinished loop has finished.
fn check_items(
    host: &str,
    history: &mut TaskHistory,
    digests: &InputDigests<'_>,
    choice: Option<Edited>,
) -> Result<(), Diagnostic> {
    for step in history.steps.values_mut().filter(|step| step.report.is_some()) {
        match (digests.changed_source(&step.sources), choice) {
            (None, _) | (_, Some(Edited::Keep)) => {}
            (Some(_), Some(Edited::Redo)) => step.start_again(),
            (Some(what), None) => {
                let label = &history.identity.label;
                return Err(changed(&what, &format!("an item of `{label}` finished on {host}")));
            }
        }
    }
    Ok(())
}

fn changed(what: &str, event: &str) -> Diagnostic {
    Diagnostic::invalid(format!("{what} changed after {event}")).help(
        "undo that, or resume with `--edited keep` to leave such tasks as they are, \
         or with `--edited redo` to run them again",
    )
}

fn reordered(how: &str) -> Diagnostic {
    Diagnostic::invalid(format!("the tasks are no longer those that ran: {how}"))
        .help("undo that, or resume with `--from-start` to run everything again")
}
