//! The flow's side of the journal: which hosts have a task left to do, and which failures count.

use std::sync::Arc;

use refit_playbook::{Keyword, Task};
use refit_value::Value;
use refit_value::source::Diagnostic;

use super::batch::{Batch, Shelter};
use super::member::{Member, Setback, Standing};
use crate::replay::{Mark, Recall, Sheet};
use crate::step::Report;
use crate::variables::{HostState, Scope};

impl Batch<'_> {
    /// The members that run the task, each with what an earlier life did of it.
    pub(super) fn runners<'m>(
        &self,
        task: &Arc<Task>,
        sheet: &Sheet<'_>,
        members: &[&'m Member],
        once: bool,
    ) -> Result<Vec<(&'m Member, Recall)>, Diagnostic> {
        members.iter().for_each(|member| member.host.progress.lock().tasks_begun += 1);
        self.note_unwinding(members).map_err(|error| task.blame(error))?;
        let chosen = once.then(|| self.runners_for_all(task, sheet, members)).transpose()?;
        let runners = chosen.as_deref().unwrap_or(members);
        let recall = |member: &&'m Member| {
            let scope = || self.scope(task, Some(member));
            let recall = self.replay.recall(&member.host, &sheet.identity, &sheet.digester, scope);
            Ok((*member, recall.map_err(|error| task.blame(error))?))
        };
        runners.iter().map(recall).collect()
    }

    /// The member that runs a `run_once` task. If some have started its block again, one of those
    /// runs it for them, and the others keep the result that they had.
    fn runners_for_all<'m>(
        &self,
        task: &Arc<Task>,
        sheet: &Sheet<'_>,
        members: &[&'m Member],
    ) -> Result<Vec<&'m Member>, Diagnostic> {
        let (replay, mut members) = (self.replay, members.to_vec());
        members.sort_by_cached_key(|member| member.restarted_in());
        let groups: Vec<_> =
            members.chunk_by(|a, b| a.restarted_in() == b.restarted_in()).collect();
        let mut runners = Vec::new();
        for (index, group) in groups.iter().enumerate() {
            // A host that failed before this task may be back, and first.
            let find = |test: &dyn Fn(&HostState) -> bool| group.iter().find(|it| test(&it.host));
            let runner = find(&|host| replay.knows(host))
                .or_else(|| {
                    let heir = find(&|host| replay.is_ahead(host));
                    heir.filter(|heir| {
                        replay.inherit(&heir.host, &sheet.identity) || index + 1 == groups.len()
                    })
                })
                .or(group.first().filter(|_| index + 1 == groups.len()));
            runners.extend(runner.copied());
        }
        if task.is_handler {
            self.add_late_notifiers(task, &members, &mut runners);
        }
        for member in members.iter().filter(|member| !member.state.lock().blocks.is_empty()) {
            let own = runners.iter().rfind(|runner| runner.restarted_in() <= member.restarted_in());
            let runner = own.or(runners.first()).map(|runner| &runner.host);
            if let Some(runner) = runner.filter(|runner| runner.name != member.host.name) {
                let [own, ordinal] =
                    [&member.host, runner].map(|it| it.progress.lock().tasks_begun);
                let mark = Mark::Shared { host: runner.name.to_string(), ordinal };
                replay.mark(&member.host, own, mark)?;
            }
        }
        Ok(runners)
    }

    /// A `run_once` handler runs once more for the members that have notified it since it ran.
    fn add_late_notifiers<'m>(
        &self,
        task: &Arc<Task>,
        members: &[&'m Member],
        runners: &mut Vec<&'m Member>,
    ) {
        for member in members.iter().filter(|member| self.replay.knows(&member.host)) {
            if !runners.iter().any(|runner| runner.host.name == member.host.name) {
                runners.push(member);
            }
        }
        let positions = runners.iter().map(|runner| self.replay.position(&runner.host));
        let Some(latest) = positions.max() else { return };
        let late = members.iter().find(|member| {
            self.has_notified_since(member, task, latest) && !self.replay.is_ahead(&member.host)
        });
        let is_runner = |late: &Member| runners.iter().any(|it| it.host.name == late.host.name);
        let late = late.copied().filter(|late| !is_runner(late));
        runners.extend(late);
    }

    /// The members that get the result of a `run_once` task from one of its runners.
    pub(super) fn sharers(&self, runner: &Member, is_first: bool) -> Vec<&Member> {
        let since = if is_first { 0 } else { runner.restarted_in() };
        self.members.iter().filter(|member| member.restarted_in() >= since).collect()
    }

    /// A scope that notes which variables and files are read.
    pub(super) fn watched_scope(
        &self,
        task: &Arc<Task>,
        member: &Member,
    ) -> Result<Scope, Diagnostic> {
        let mut scope = self.scope(task, Some(member))?;
        scope.reads = Some(Arc::default());
        Ok(scope)
    }

    /// Takes a member along in another's failure.
    pub(super) fn drag(
        &self,
        member: &Member,
        task: &Task,
        shelter: Shelter,
    ) -> Result<(), Diagnostic> {
        member.fail(task, true);
        self.note_setback(member, shelter)
    }

    /// Sends the members to the `rescue` that an earlier life sent them to.
    pub(super) fn divert_as_before(&self, task: &Task, members: &[&Member]) {
        let diverted = members.iter().filter(|member| self.replay.was_diverted(&member.host));
        diverted.for_each(|member| member.fail(task, true));
    }

    /// A `rescue` that ends in `fail` has not rescued, so the task to try again is the one before it.
    pub(super) fn pass_failure_on(
        &self,
        member: &Member,
        cause: Option<Setback>,
        shelter: Shelter,
    ) -> Result<(), Diagnostic> {
        let mut state = member.state.lock();
        let gave_up = state.setback.is_some_and(|it| it.is_deliberate);
        if state.standing != Standing::Failed || !gave_up {
            return Ok(());
        }
        state.setback = cause.map(|cause| Setback { is_deliberate: true, ..cause });
        drop(state);
        self.note_setback(member, shelter)
    }

    /// For a failure that is not a step's own. A step notes that with its result.
    pub(super) fn note_setback(&self, member: &Member, shelter: Shelter) -> Result<(), Diagnostic> {
        let Some(setback) = member.state.lock().setback else { return Ok(()) };
        let mark = match (setback.is_innocent, shelter.rescue) {
            (false, true) => return Ok(()),
            (false, false) => Mark::Failed,
            (true, false) => Mark::Dragged,
            (true, true) => Mark::Diverted,
        };
        self.replay.mark(&member.host, setback.ordinal, mark)
    }
}

/// Lets a `notify` that named no handler be corrected after the task has finished.
pub fn renew_notify(task: &Task, mut report: Report) -> Report {
    let written = task.keywords.get(Keyword::Notify).next().cloned().unwrap_or_default();
    if !written.needs_rendering() {
        let names: Vec<_> = written.one_or_many().iter().map(Value::to_string).collect();
        let steps = report.items.iter_mut().flatten().chain([&mut report.summary]);
        steps.filter(|step| !step.says("skipped")).for_each(|step| step.notify.clone_from(&names));
    }
    report
}
