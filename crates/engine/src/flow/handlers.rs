//! Notifications, and the handlers that answer them.

use std::collections::HashSet;
use std::sync::Arc;

use refit_playbook::Task;
use refit_value::Value;
use refit_value::source::{Diagnostic, did_you_mean};

use super::Flow;
use super::batch::{Batch, Shelter};
use super::member::{Member, Standing, standing};

pub struct Handler {
    task: Arc<Task>,
    /// Its name and its topics, each alone and after its role's name.
    names: Vec<String>,
    topics: Vec<String>,
}

impl Batch<'_> {
    pub(super) fn add_handlers(&self, tasks: &[Arc<Task>]) -> Result<(), Diagnostic> {
        for task in tasks {
            let scope = self.scope(task, None)?;
            // A name that needs a host's variables is no name that anything can notify.
            let render =
                |value: &Value| scope.templar().render(value).ok().map(|value| value.to_string());
            let spellings = |name: String| match &task.keywords.role {
                Some(role) => {
                    vec![name.clone(), task.qualified(&name), format!("{} : {name}", role.name)]
                }
                None => vec![name],
            };
            let names = task.name.iter().filter_map(render).flat_map(spellings).collect();
            let topics = task.listen.iter().map(Value::to_string).flat_map(spellings).collect();
            self.handlers.write().push(Handler { task: Arc::clone(task), names, topics });
        }
        Ok(())
    }

    pub(super) fn notify<'n>(
        &self,
        member: &Member,
        names: impl Iterator<Item = &'n String>,
    ) -> Result<(), Diagnostic> {
        for name in names {
            if !self.answering(name).is_empty() {
                let mut state = member.state.lock();
                state.notified.push(name.clone());
                let position = state.position;
                state.notified_at.insert(name.clone(), position);
                state.blocks.iter_mut().for_each(|block| _ = block.restart.notified.remove(name));
                continue;
            }
            let message = format!(
                "The requested handler '{name}' was not found in either the main handlers list nor in the listening handlers list"
            );
            if self.run.config.error_on_missing_handler {
                let handlers = self.handlers.read();
                let known =
                    handlers.iter().flat_map(|handler| handler.names.iter().chain(&handler.topics));
                return Err(Diagnostic::invalid(message).maybe_help(did_you_mean(name, known)));
            }
            self.run.warn(Diagnostic::warning(message));
        }
        Ok(())
    }

    /// The handler of that name, and all that listen to it.
    ///
    /// Of namesakes, the one in the last list counts, and within a list the first.
    fn answering(&self, name: &str) -> Vec<usize> {
        let handlers = self.handlers.read();
        let numbered: Vec<_> = handlers.iter().enumerate().collect();
        let lists = numbered.chunk_by(|(_, earlier), (_, later)| {
            let (earlier, later) = (&earlier.task.position, &later.task.position);
            earlier.path() == later.path()
                && (earlier.line, earlier.column) < (later.line, later.column)
        });
        let by_rank: Vec<_> = lists.rev().flatten().collect();
        let has = |list: &[String]| list.iter().any(|own| own == name);
        let named = by_rank.iter().find(|(_, handler)| has(&handler.names));
        let mut seen = HashSet::new();
        let listening = by_rank.iter().filter(|(_, handler)| {
            has(&handler.topics) && handler.names.first().is_none_or(|name| seen.insert(name))
        });
        named.into_iter().chain(listening).map(|(index, _)| *index).collect()
    }

    /// Whether the member has notified the handler since a position in the journal.
    pub(super) fn has_notified_since(&self, member: &Member, task: &Arc<Task>, since: u64) -> bool {
        let is_it = |index: usize| Arc::ptr_eq(&self.handlers.read()[index].task, task);
        let state = member.state.lock();
        let mut later = state.notified_at.iter().filter(|(_, position)| **position > since);
        later.any(|(name, _)| self.answering(name).into_iter().any(is_it))
    }

    pub(super) fn flush_handlers(&self, members: &[&Member], shelter: Shelter) -> Flow {
        if self.force_handlers {
            Self::despite_failure(members, || self.run_due_handlers(members, shelter))
        } else {
            self.run_due_handlers(members, shelter)
        }
    }

    /// One pass, in the order of definition. A handler can notify those that come after it.
    fn run_due_handlers(&self, members: &[&Member], shelter: Shelter) -> Flow {
        let mut from = 0;
        loop {
            let active = standing(members, Standing::Active);
            let next_due = |member: &&Member| {
                let mut state = member.state.lock();
                for name in std::mem::take(&mut state.notified) {
                    state.due_handlers.extend(self.answering(&name));
                }
                state.due_handlers.range(from..).next().copied()
            };
            let Some(index) = active.iter().filter_map(next_due).min() else { return Ok(()) };
            let due: Vec<_> = active
                .into_iter()
                .filter(|member| member.state.lock().due_handlers.remove(&index))
                .collect();
            let task = Arc::clone(&self.handlers.read()[index].task);
            self.task(&task, &due, shelter)?;
            from = index + 1;
        }
    }
}
