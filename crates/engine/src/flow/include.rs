//! `include_tasks` and `include_role`. Hosts that ask for the same thing run it together.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use refit_event::Event;
use refit_playbook::{Action, Included, Library, Loaded, Task};
use refit_value::source::Problem;
use refit_value::{Text, Value};

use super::batch::{Batch, Shelter};
use super::member::{Member, Standing};
use super::{Flow, Halt};
use crate::step::{IncludeRequest, Report, StepReport};

pub struct Inclusion<'m> {
    what: String,
    label: Option<Value>,
    pub members: Vec<&'m Member>,
    pub content: Included,
}

impl Batch<'_> {
    /// Loads what the hosts asked for. Where that cannot be found, they fail.
    pub(super) fn load_includes<'m>(
        &self,
        task: &Arc<Task>,
        finished: &[(&'m Member, Report)],
        shelter: Shelter,
        is_news: bool,
    ) -> Result<Vec<Inclusion<'m>>, Halt> {
        let Action::Include(include) = &task.action else { return Ok(Vec::new()) };
        let mut inclusions = Vec::new();
        for (request, askers) in group(finished) {
            let Some((_, first)) = askers.first() else { continue };
            let (library, play, params) =
                (self.run.library(), &self.state.play, first.loop_variables.clone());
            let (what, loaded) = match request {
                IncludeRequest::Tasks(name) => match Library::locate_tasks(
                    name,
                    task.position.path(),
                    &task.keywords,
                    &play.dir,
                ) {
                    Ok(path) => (
                        path.display().to_string(),
                        library.include_tasks(play, (task, include), &path, params),
                    ),
                    Err(error) => (
                        name.clone(),
                        Loaded { value: Included::default(), findings: vec![task.blame(error)] },
                    ),
                },
                IncludeRequest::Role(role) => (
                    role.name.clone(),
                    library.include_role(play, (task, include), (**role).clone(), params),
                ),
            };
            let error = loaded.errors().next().cloned();
            match error {
                Some(error) if matches!(error.problem, Problem::Invalid | Problem::Missing) => {
                    for (member, step) in
                        askers.iter().filter(|(member, _)| member.standing() == Standing::Active)
                    {
                        let report =
                            StepReport::from_failure(step.step.clone(), error.clone().into());
                        self.run.sink().emit(Event::HostFinished(report.finished(Duration::ZERO)));
                        // Ansible counts this as a failure even where a `rescue` takes the host on.
                        Self::fail(task, member, &[member], &report, Shelter::default());
                        self.note_setback(member, shelter)?;
                    }
                }
                Some(error) => return Err(error.into()),
                None => {
                    loaded.findings.into_iter().for_each(|warning| self.run.warn(warning));
                    let label = first
                        .step
                        .item
                        .as_ref()
                        .filter(|_| !first.step.no_log)
                        .map(|item| item.label.clone());
                    let members = askers.iter().map(|(member, _)| *member).collect();
                    inclusions.push(Inclusion { what, label, members, content: loaded.value });
                }
            }
        }
        inclusions.iter().try_for_each(|inclusion| self.admit(inclusion, is_news))?;
        Ok(inclusions)
    }

    fn admit(&self, inclusion: &Inclusion<'_>, is_news: bool) -> Flow {
        let Inclusion { what, label, members, content } = inclusion;
        self.run.learn_item_secrets(&content.items);
        let hosts: Vec<Text> = members.iter().map(|member| member.host.name.clone()).collect();
        if is_news {
            self.run.sink().emit(Event::Included { what, hosts: &hosts, label: label.as_ref() });
        }
        for member in members {
            member.host.progress.lock().tally.ok += 1;
        }
        self.state.add_roles(&content.roles);
        Ok(self.add_handlers(&content.handlers)?)
    }
}

type Askers<'m, 'r> = Vec<(&'m Member, &'r StepReport)>;

/// Groups equal requests, keeping each host's own order.
fn group<'m, 'r>(
    finished: &'r [(&'m Member, Report)],
) -> Vec<(&'r IncludeRequest, Askers<'m, 'r>)> {
    let mut groups = IndexMap::<_, (_, Askers<'m, 'r>)>::new();
    for (member, report) in
        finished.iter().filter(|(member, _)| member.standing() == Standing::Active)
    {
        let mut earliest = 0;
        for step in report.steps() {
            let Some(request) = &step.include else { continue };
            // A host joins a group only if that comes after all that it has joined already.
            let is_free = |copy: &usize| {
                let key = (Value::from(step.result.clone()), *copy);
                groups.get_index_of(&key).is_none_or(|index| index >= earliest)
            };
            let copy = (0..=groups.len()).find(is_free).unwrap_or_default();
            let entry = groups.entry((Value::from(step.result.clone()), copy));
            earliest = entry.index() + 1;
            entry.or_insert_with(|| (request, Vec::new())).1.push((member, step));
        }
    }
    groups.into_values().collect()
}
