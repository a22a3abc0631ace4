//! A batch's handlers, and which hosts have notified them.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use refit_playbook::Task;
use refit_value::Value;
use refit_value::source::{Diagnostic, did_you_mean};

use super::member::Member;
use crate::run::Run;
use crate::variables::Scope;

/// In the order of their definition. `include_role` adds to them while the play runs.
#[derive(Default)]
pub struct Handlers(RwLock<Vec<Handler>>);

struct Handler {
    task: Arc<Task>,
    /// Its name and its `listen` topics, each alone and after its role's name.
    names: Vec<String>,
    topics: Vec<String>,
    /// Why nothing can notify it, until the user has been told.
    warning: Mutex<Option<Diagnostic>>,
}

/// A handler, and the members that have notified it.
pub struct DueHandler<'m> {
    pub index: usize,
    pub task: Arc<Task>,
    pub members: Vec<&'m Member>,
}

impl Handlers {
    /// `scope` is the handler's, without a host.
    pub fn add(&self, task: &Arc<Task>, scope: &Scope) {
        // A name that needs a host's variables cannot be notified.
        let name = task.name.as_ref().map(|name| scope.templar().render(name)).transpose();
        let warning = name.as_ref().err().filter(|_| task.listen.is_empty()).map(|error| {
            Diagnostic::warning(format!("nothing can notify this handler by its name: {error}"))
                .at(&task.position)
        });
        let spellings = |name: String| match &task.keywords.role {
            Some(role) => {
                vec![name.clone(), task.qualified(&name), format!("{} : {name}", role.name)]
            }
            None => vec![name],
        };
        let names = name.ok().flatten().iter().map(Value::to_string).flat_map(spellings).collect();
        let topics = task.listen.iter().map(Value::to_string).flat_map(spellings).collect();
        self.0.write().push(Handler {
            task: Arc::clone(task),
            names,
            topics,
            warning: Mutex::new(warning),
        });
    }

    pub fn notify(&self, member: &Member, name: &str, run: &Run) -> Result<(), Diagnostic> {
        self.0.read().iter().filter_map(|it| it.warning.lock().take()).for_each(|it| run.warn(it));
        if !self.matching(name).is_empty() {
            member.state.lock().notified.push(name.to_owned());
            member.journal.notified(name);
            return Ok(());
        }
        let message = format!(
            "The requested handler '{name}' was not found in either the main handlers list nor in the listening handlers list"
        );
        if run.config.error_on_missing_handler {
            let handlers = self.0.read();
            let known =
                handlers.iter().flat_map(|handler| handler.names.iter().chain(&handler.topics));
            return Err(Diagnostic::invalid(message).maybe_help(did_you_mean(name, known)));
        }
        run.warn(Diagnostic::warning(message));
        Ok(())
    }

    /// The names and topics that notify this handler. Its own name is left out if that resolves to
    /// another handler of the same name.
    pub fn names_of(&self, task: &Arc<Task>) -> Vec<String> {
        let handlers = self.0.read();
        let Some(index) = handlers.iter().position(|it| Arc::ptr_eq(&it.task, task)) else {
            return Vec::new();
        };
        let mut names = [&handlers[index].names[..], &handlers[index].topics].concat();
        drop(handlers);
        names.retain(|name| self.matching(name).contains(&index));
        names
    }

    /// Takes the first handler from the index `from` on that any of the members has notified.
    pub fn take_due<'m>(
        &self,
        mut members: Vec<&'m Member>,
        from: usize,
    ) -> Option<DueHandler<'m>> {
        let next_due = |member: &&Member| {
            let mut state = member.state.lock();
            for name in std::mem::take(&mut state.notified) {
                state.due_handlers.extend(self.matching(&name));
            }
            state.due_handlers.range(from..).next().copied()
        };
        let index = members.iter().filter_map(next_due).min()?;
        members.retain(|member| member.state.lock().due_handlers.remove(&index));
        Some(DueHandler { index, task: Arc::clone(&self.0.read()[index].task), members })
    }

    /// The indexes of the handler with this name, and of all that listen to it.
    ///
    /// If several have the same name, Ansible takes the one in the last list of handlers that was
    /// loaded, and within a list the first.
    fn matching(&self, name: &str) -> Vec<usize> {
        let handlers = self.0.read();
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
}
