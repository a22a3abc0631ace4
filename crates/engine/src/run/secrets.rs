//! Tells the masker about variables that are named or shaped like secrets, as soon as they are
//! loaded.

use refit_event::Sink;
use refit_event::secret::values;
use refit_inventory::Inventory;
use refit_playbook::{Block, Item, PlaybookEntry, Task};
use refit_value::{Map, Value};

pub struct Secrets<'a>(pub &'a dyn Sink);

impl Secrets<'_> {
    pub fn learn_variable(&self, name: &str, value: &Value) {
        self.0.learn_secrets(values::in_variable(name, value));
    }

    pub fn learn_variables(&self, variables: &Map) {
        let found = variables.named().flat_map(|(name, value)| values::in_variable(name, value));
        self.0.learn_secrets(found.collect());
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
                    let layers = [&role.defaults, &role.vars, &role.params];
                    layers.into_iter().for_each(|vars| self.learn_variables(vars));
                    self.learn_items(body);
                }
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
