//! `include_tasks` and `include_role`. Hosts that ask for the same thing run it together.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use refit_event::Event;
use refit_event::cue::Cue;
use refit_playbook::{Action, Included, Library, Loaded, Task};
use refit_value::source::{Diagnostic, Problem};
use refit_value::{Text, Value};

use super::batch::Batch;
use super::member::{Enclosing, Member, MemberStatus};
use crate::report::{IncludeRequest, Report, StepReport};
use crate::resume::FailedBy;

/// A file or role that has been loaded, and the members that run it.
pub struct Inclusion<'m> {
    task_number: u64,
    what: String,
    /// That of the loop item.
    label: Option<Value>,
    pub members: Vec<&'m Member>,
    pub content: Included,
}

/// Loads what the hosts asked for. A host fails if its file or role cannot be found.
pub fn load<'m>(
    batch: &Batch<'_>,
    task: &Arc<Task>,
    finished: &[(&'m Member, Report)],
    enclosing: Enclosing,
    is_shown: bool,
) -> Result<Vec<Inclusion<'m>>, Diagnostic> {
    let Action::Include(include) = &task.action else { return Ok(Vec::new()) };
    let (run, play) = (&batch.context.run, &batch.play.play);
    let (library, mut inclusions) = (run.library(), Vec::new());
    for (request, askers) in group(finished) {
        let Some((_, first)) = askers.first() else { continue };
        let params = first.loop_variables.clone();
        let (what, loaded) = match request {
            IncludeRequest::Tasks(name) => {
                match Library::locate_tasks(name, task.position.path(), &task.keywords, &play.dir) {
                    Ok(path) => (
                        path.display().to_string(),
                        library.include_tasks(play, (task, include), &path, params),
                    ),
                    Err(error) => (
                        name.clone(),
                        Loaded { value: Included::default(), findings: vec![task.blame(error)] },
                    ),
                }
            }
            IncludeRequest::Role(role) => (
                role.name.clone(),
                library.include_role(play, (task, include), (**role).clone(), params),
            ),
        };
        let error = loaded.errors().next().cloned();
        match error {
            Some(error) if matches!(error.problem, Problem::Invalid | Problem::Missing) => {
                for (member, step) in
                    askers.iter().filter(|(it, _)| it.status() == MemberStatus::Active)
                {
                    let report = StepReport::from_failure(step.step.clone(), error.clone().into());
                    run.sink().emit(Event::HostFinished(report.finished(Duration::ZERO)));
                    // Ansible counts this as failed even if a `rescue` takes the host on.
                    member.host.progress.lock().tally.failed += 1;
                    member.host.progress.lock().failures.push(report.failure(false));
                    member.fail(task, FailedBy::Include, enclosing)?;
                }
            }
            Some(error) => return Err(error),
            None => {
                loaded.findings.into_iter().for_each(|warning| run.warn(warning));
                let item = first.step.item.as_ref().filter(|_| !first.step.no_log);
                let label = item.map(|item| item.label.clone());
                let members = askers.iter().map(|(member, _)| *member).collect();
                let (task_number, content) = (first.step.task.number, loaded.value);
                inclusions.push(Inclusion { task_number, what, label, members, content });
            }
        }
    }
    inclusions.iter().try_for_each(|inclusion| add_to_play(batch, inclusion, is_shown))?;
    Ok(inclusions)
}

/// Announces and counts an inclusion, and gives the play its roles' variables and its handlers.
fn add_to_play(
    batch: &Batch<'_>,
    inclusion: &Inclusion<'_>,
    is_shown: bool,
) -> Result<(), Diagnostic> {
    let Inclusion { task_number, what, label, members, content } = inclusion;
    let run = &batch.context.run;
    run.secrets().learn_items(&content.items);
    if is_shown {
        let hosts: Vec<Text> = members.iter().map(|member| member.host.name.clone()).collect();
        let (hosts, label) = (&hosts[..], label.as_ref());
        run.sink().emit(Event::Included { what, hosts, label });
        run.sink().cue(Cue::Included { task_number: *task_number, what, hosts, label });
    }
    for member in members {
        member.host.progress.lock().tally.ok += 1;
    }
    batch.play.add_roles(&content.roles);
    batch.add_handlers(&content.handlers)
}

type Askers<'m, 'r> = Vec<(&'m Member, &'r StepReport)>;

/// Groups the hosts that ask for the same thing. Each host still runs its includes in its own
/// order.
fn group<'m, 'r>(
    finished: &'r [(&'m Member, Report)],
) -> Vec<(&'r IncludeRequest, Askers<'m, 'r>)> {
    let mut groups: Vec<(_, Askers<'m, 'r>)> = Vec::new();
    let mut by_result = HashMap::<Value, Vec<usize>>::new();
    for (member, report) in
        finished.iter().filter(|(member, _)| member.status() == MemberStatus::Active)
    {
        let mut earliest = 0;
        for step in report.steps() {
            let Some(request) = &step.include else { continue };
            // A host may join a group only if that comes after the last one that it joined.
            // Otherwise the same request gets another group.
            let alike = by_result.entry(step.result.clone().into()).or_default();
            let later = alike.partition_point(|index| *index < earliest);
            if later == alike.len() {
                alike.push(groups.len());
                groups.push((request, Vec::new()));
            }
            groups[alike[later]].1.push((member, step));
            earliest = alike[later] + 1;
        }
    }
    groups
}
