//! Which tasks run: tags, `--start-at-task` and `--step`.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::batch::Batch;
use super::member::Member;
use crate::engine::Run;
use crate::engine::variables::{PlayState, Scope, prompt};
use crate::playbook::{Play, Task};
use crate::source::Diagnostic;
use crate::value::Value;

/// A task's own tags and those that it inherits.
pub fn tags_of(
    run: &Arc<Run>,
    play: &Arc<Play>,
    task: &Arc<Task>,
) -> Result<Vec<String>, Diagnostic> {
    tags(task, || Scope::new(run, Some(&PlayState::new(play)), Some(task), None))
}

fn tags(
    task: &Task,
    scope: impl FnOnce() -> Result<Scope, Diagnostic>,
) -> Result<Vec<String>, Diagnostic> {
    let mut tags: Value = task.keywords.tags.iter().collect();
    if tags.needs_rendering() {
        tags = scope()?.templar().render(&tags).map_err(|error| task.blame(error.diagnostic()))?;
    }
    Ok(tags.one_or_many().iter().flat_map(Value::one_or_many).map(Value::to_string).collect())
}

impl Batch<'_> {
    pub(super) fn selects(
        &self,
        task: &Arc<Task>,
        members: &[&Member],
    ) -> Result<bool, Diagnostic> {
        if task.is_handler {
            return Ok(true);
        }
        if !self.run.settings.tags.selects(&tags(task, || self.scope(task, None))?) {
            return Ok(false);
        }
        if self.run.is_seeking_start() && !Arc::ptr_eq(task, &self.state.play.gather_task) {
            let wanted = self.run.settings.start_at_task.as_deref().unwrap_or_default();
            let matches = |name: &str| {
                name == wanted || glob::Pattern::new(wanted).is_ok_and(|it| it.matches(name))
            };
            if !(task.name.as_ref().is_some_and(|name| matches(&name.to_string()))
                || matches(&task.label()))
            {
                return Ok(false);
            }
            self.run.seeking_start.store(false, Ordering::Relaxed);
        }
        if !self.run.stepping.load(Ordering::Relaxed) {
            return Ok(true);
        }
        let agreed = members.iter().find_map(|member| self.replay.met_next(&member.host, task));
        agreed.map_or_else(|| self.user_agrees(task), Ok)
    }

    fn user_agrees(&self, task: &Task) -> Result<bool, Diagnostic> {
        let question = format!("Perform task: TASK: {} (N)o/(y)es/(c)ontinue: ", task.label());
        let answer = prompt::read(&question, false);
        let answer = answer.map_err(|error| {
            Diagnostic::invalid(format!("--step cannot read the answer: {error}"))
        })?;
        let answer = answer.trim().to_lowercase();
        let goes_on = ["c", "continue"].contains(&answer.as_str());
        self.run.stepping.store(!goes_on, Ordering::Relaxed);
        Ok(goes_on || ["y", "yes"].contains(&answer.as_str()))
    }
}
