//! Tells the masker about variables that are named or shaped like secrets, as soon as they are loaded.

use refit_event::secret::values;
use refit_playbook::{Block, Item, PlaybookEntry, Task};
use refit_value::{Map, Value};

use crate::Run;

impl Run {
    pub(crate) fn learn_named_secrets(&self, name: &str, value: &Value) {
        self.sink().learn_secrets(values::in_variable(name, value));
    }

    pub(crate) fn learn_secrets(&self, variables: &Map) {
        let found = variables.named().flat_map(|(name, value)| values::in_variable(name, value));
        self.sink().learn_secrets(found.collect());
    }

    pub(crate) fn learn_starting_secrets(&self) {
        let passwords = [&self.settings.connection_password, &self.config.become_password];
        passwords.into_iter().flatten().for_each(|password| self.sink().learn_secret(password));
        self.learn_secrets(&self.settings.extra_vars);
        self.learn_inventory_secrets();
    }

    pub(crate) fn learn_inventory_secrets(&self) {
        self.inventory.read().variable_maps().for_each(|variables| self.learn_secrets(variables));
    }

    /// Called before anything about the playbook is printed.
    pub fn learn_playbook_secrets(&self, entries: &[PlaybookEntry]) {
        for play in PlaybookEntry::plays(entries) {
            self.learn_secrets(&play.vars);
            play.sections.iter().for_each(|section| self.learn_item_secrets(section));
            play.handlers.iter().for_each(|handler| self.learn_task_secrets(handler));
        }
    }

    pub(crate) fn learn_item_secrets(&self, items: &[Item]) {
        for item in items {
            match item {
                Item::Task(task) => self.learn_task_secrets(task),
                Item::Block(Block { body, rescue, always }) => {
                    [body, rescue, always]
                        .into_iter()
                        .for_each(|items| self.learn_item_secrets(items));
                }
                Item::Role(role, body) => {
                    [&role.defaults, &role.vars, &role.params]
                        .into_iter()
                        .for_each(|vars| self.learn_secrets(vars));
                    self.learn_item_secrets(body);
                }
            }
        }
    }

    fn learn_task_secrets(&self, task: &Task) {
        task.keywords.vars.iter().for_each(|vars| self.learn_secrets(vars));
        self.learn_secrets(&task.arguments.given);
        let unnamed = task
            .keywords
            .environment
            .iter()
            .chain(task.repeat.as_ref().map(|repeat| &repeat.source));
        unnamed.for_each(|value| self.learn_named_secrets("", value));
    }
}
