//! Tells the masker about variables that are named or shaped like secrets, as soon as they are
//! loaded.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use refit_event::Sink;
use refit_event::secret::{unsearched, values};
use refit_inventory::Inventory;
use refit_playbook::{Block, Item, PlaybookEntry, Role, Task};
use refit_value::{Map, Text, Value};

/// The large lists and dicts that were searched last. Of the next, only what differs is searched.
#[derive(Default)]
pub struct Searched(Mutex<HashMap<Subject, Value>>);

/// Values under one subject are searched in the same way, and are likely to be alike.
#[derive(PartialEq, Eq, Hash)]
enum Subject {
    /// With the host that sets it, because each builds up its own.
    Variable { name: Text, host: Option<Text> },
    /// All that one step sets, by the first of the names.
    Set { first: Value, host: Text, is_hidden: bool },
}

pub struct Secrets<'a> {
    pub(super) sink: &'a dyn Sink,
    pub(super) searched: &'a Searched,
}

impl Secrets<'_> {
    pub fn learn_variable(&self, name: &str, value: &Value) {
        self.learn_each(None, std::iter::once((name, value)));
    }

    pub fn learn_variables(&self, variables: &Map) {
        self.learn_each(None, variables.named());
    }

    /// For the arguments of a module such as `set_fact`.
    pub fn learn_variables_of(&self, host: &Text, variables: &Map) {
        self.learn_each(Some(host), variables.named());
    }

    /// For the variables that a step has set. `is_hidden` is its `no_log`.
    pub fn learn_set(&self, host: &Text, variables: &Arc<Map>, is_hidden: bool) {
        let first = variables.keys().next().cloned().unwrap_or_default();
        let subject = Subject::Set { first, host: host.clone(), is_hidden };
        self.learn_unsearched(subject, &Value::Map(Arc::clone(variables)), |part| {
            if is_hidden {
                values::in_hidden_variables(part)
            } else {
                values::in_variable("", part)
            }
        });
    }

    fn learn_each<'v>(&self, host: Option<&Text>, all: impl Iterator<Item = (&'v str, &'v Value)>) {
        let mut found = Vec::new();
        for (name, value) in all {
            if matches!(value, Value::List(_) | Value::Map(_)) && value.is_large() {
                let subject = Subject::Variable { name: name.into(), host: host.cloned() };
                self.learn_unsearched(subject, value, |part| values::in_variable(name, part));
            } else {
                found.extend(values::in_variable(name, value));
            }
        }
        self.sink.learn_secrets(found);
    }

    fn learn_unsearched(
        &self,
        subject: Subject,
        value: &Value,
        search: impl Fn(&Value) -> Vec<String>,
    ) {
        let searched = self.searched.0.lock().get(&subject).cloned().unwrap_or_default();
        let Some(part) = unsearched::part(value, &searched) else { return };
        self.sink.learn_secrets(search(&part));
        // Only now, or another thread could show the value before its secrets are known.
        if value.is_large() {
            self.searched.0.lock().insert(subject, value.clone());
        }
    }

    pub fn learn_inventory(&self, inventory: &Inventory) {
        inventory.variable_maps().for_each(|variables| self.learn_variables(variables));
    }

    pub fn learn_playbook(&self, entries: &[PlaybookEntry]) {
        for play in PlaybookEntry::plays(entries) {
            self.learn_variables(&play.vars);
            play.sections.iter().for_each(|section| self.learn_items(section));
            play.handlers.iter().for_each(|handler| self.learn_task(handler));
        }
    }

    pub fn learn_items(&self, items: &[Item]) {
        for item in items {
            match item {
                Item::Task(task) => self.learn_task(task),
                Item::Block(Block { body, rescue, always }) => {
                    [body, rescue, always].into_iter().for_each(|items| self.learn_items(items));
                }
                Item::Role(role, body) => {
                    self.learn_role(role);
                    self.learn_items(body);
                }
            }
        }
    }

    /// What a role shares with its parent is learned with the parent.
    fn learn_role(&self, role: &Role) {
        let layers = |role: &Role| [&role.defaults, &role.vars, &role.params].map(Arc::clone);
        let inherited = role.parent.as_deref().map(layers);
        for own in layers(role) {
            if !inherited.iter().flatten().any(|it| Arc::ptr_eq(it, &own)) {
                self.learn_variables(&own);
            }
        }
    }

    fn learn_task(&self, task: &Task) {
        task.keywords.vars.iter().for_each(|vars| self.learn_variables(vars));
        self.learn_variables(&task.arguments.given);
        let loop_source = task.repeat.as_ref().map(|repeat| &repeat.source);
        let unnamed = task.keywords.environment.iter().chain(loop_source);
        unnamed.for_each(|value| self.learn_variable("", value));
    }
}
