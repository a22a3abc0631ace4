//! A batch's handlers, and which hosts have notified them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use refit_playbook::Task;
use refit_value::Value;
use refit_value::source::{Diagnostic, did_you_mean};

use super::member::Member;
use crate::run::Run;
use crate::variables::Scope;

/// `include_role` adds to them while the play runs.
#[derive(Default)]
pub struct Handlers {
    table: RwLock<Table>,
    /// Why nothing can notify some of them, until the user has been told.
    warnings: Mutex<Vec<Diagnostic>>,
}

/// Handlers are known by their index.
#[derive(Default)]
struct Table {
    /// In the order of their definition.
    all: Vec<Handler>,
    /// The first of the list of handlers that was loaded last.
    start_of_list: usize,
    by_address: HashMap<usize, usize>,
    by_name: HashMap<String, usize>,
    by_topic: HashMap<String, HashMap<Listener, usize>>,
}

struct Handler {
    task: Arc<Task>,
    /// Its name and its `listen` topics, each alone and after its role's name.
    names: Vec<String>,
    topics: Vec<String>,
}

/// Of the handlers with one name, only one listens to a topic.
#[derive(PartialEq, Eq, Hash)]
enum Listener {
    Named(String),
    Unnamed(usize),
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
        self.warnings.lock().extend(warning);
        self.table.write().add(Handler { task: Arc::clone(task), names, topics });
    }

    pub fn notify(&self, member: &Member, name: &str, run: &Run) -> Result<(), Diagnostic> {
        std::mem::take(&mut *self.warnings.lock()).into_iter().for_each(|it| run.warn(it));
        let table = self.table.read();
        if table.matching(name).next().is_some() {
            member.state.lock().notified.push(name.to_owned());
            member.journal.notified(name);
            return Ok(());
        }
        let message = format!(
            "The requested handler '{name}' was not found in either the main handlers list nor in the listening handlers list"
        );
        if run.config.error_on_missing_handler {
            let known =
                table.all.iter().flat_map(|handler| handler.names.iter().chain(&handler.topics));
            return Err(Diagnostic::invalid(message).maybe_help(did_you_mean(name, known)));
        }
        run.warn(Diagnostic::warning(message));
        Ok(())
    }

    /// The names and topics that notify this handler. Its own name is left out if that resolves to
    /// another handler of the same name.
    pub fn names_of(&self, task: &Arc<Task>) -> Vec<String> {
        let table = self.table.read();
        let Some(&index) = table.by_address.get(&Arc::as_ptr(task).addr()) else {
            return Vec::new();
        };
        let handler = &table.all[index];
        let listener = handler.listener(index);
        let mut names = [&handler.names[..], &handler.topics].concat();
        names.retain(|name| {
            let listening = table.by_topic.get(name).and_then(|all| all.get(&listener));
            [table.by_name.get(name), listening].contains(&Some(&index))
        });
        names
    }

    /// Takes the first handler from the index `from` on that any of the members has notified.
    pub fn take_due<'m>(
        &self,
        mut members: Vec<&'m Member>,
        from: usize,
    ) -> Option<DueHandler<'m>> {
        let table = self.table.read();
        let next_due = |member: &&Member| {
            let mut state = member.state.lock();
            for name in std::mem::take(&mut state.notified).into_iter().collect::<HashSet<_>>() {
                state.due_handlers.extend(table.matching(&name));
            }
            state.due_handlers.range(from..).next().copied()
        };
        let index = members.iter().filter_map(next_due).min()?;
        members.retain(|member| member.state.lock().due_handlers.remove(&index));
        Some(DueHandler { index, task: Arc::clone(&table.all[index].task), members })
    }
}

impl Handler {
    fn listener(&self, index: usize) -> Listener {
        self.names.first().cloned().map_or(Listener::Unnamed(index), Listener::Named)
    }
}

impl Table {
    /// If several have the same name, Ansible takes the one in the last list of handlers that was
    /// loaded, and within a list the first.
    fn add(&mut self, handler: Handler) {
        let (index, at) = (self.all.len(), &handler.task.position);
        let is_same_list = self.all.last().map(|last| &last.task.position).is_some_and(|last| {
            last.path() == at.path() && (last.line, last.column) < (at.line, at.column)
        });
        if !is_same_list {
            self.start_of_list = index;
        }
        let take_over = |holder: &mut usize| {
            if *holder < self.start_of_list {
                *holder = index;
            }
        };
        for name in &handler.names {
            take_over(self.by_name.entry(name.clone()).or_insert(index));
        }
        for topic in &handler.topics {
            let listeners = self.by_topic.entry(topic.clone()).or_default();
            take_over(listeners.entry(handler.listener(index)).or_insert(index));
        }
        self.by_address.entry(Arc::as_ptr(&handler.task).addr()).or_insert(index);
        self.all.push(handler);
    }

    /// The handler with this name, and all that listen to it.
    fn matching(&self, name: &str) -> impl Iterator<Item = usize> {
        let listening = self.by_topic.get(name).into_iter().flat_map(HashMap::values);
        self.by_name.get(name).into_iter().chain(listening).copied()
    }
}
