//! The results that a block's tasks had before the block was started again.
//!
//! The second time, a task such as `stat` sees the block's own half-done work, and a `when` may
//! take that as a reason to skip the rest. So each `when` is also evaluated with the first results.
//! If the two answers differ, the user has to choose.

use refit_event::Step;
use refit_module::Effect;
use refit_playbook::Task;
use refit_value::Map;

use super::history::TaskHistory;
use crate::variables::{Resolver, Scope};

#[derive(Default)]
pub struct FirstResults {
    variables: Map,
    facts: Map,
    /// The latest invocation that started one of those blocks again, or zero.
    pub restarted_in: usize,
}

impl FirstResults {
    /// Called for each task whose result the host gets.
    pub fn add(&mut self, task: &Task, history: &TaskHistory, step: &Step) {
        let first = history.first_run.as_ref();
        let first = first.and_then(|(invocation, first)| Some((*invocation, first.report(step)?)));
        let Some((invocation, report)) = first else {
            // A task outside such a block has replaced the variable.
            task.register.iter().for_each(|name| _ = self.variables.take(name));
            return;
        };
        self.restarted_in = self.restarted_in.max(invocation);
        for effect in report.steps().iter().filter_map(|step| step.effect.as_ref()) {
            match effect {
                Effect::SetVariables { variables, .. } | Effect::IncludeVariables(variables) => {
                    self.variables.update(variables);
                }
                Effect::Facts(facts) => self.facts.update(facts),
                Effect::AddHost(_) | Effect::JoinGroup { .. } | Effect::SetStats(_) => {}
            }
        }
        if let Some(name) = &task.register {
            self.variables.set(name, report.summary.result);
        }
    }

    /// Whether the task's `when` holds with the first results. `None` if there are none.
    pub fn when_holds(&self, task: &Task, scope: &Scope) -> Option<bool> {
        if self.restarted_in == 0 {
            return None;
        }
        let mut scope = scope.clone();
        scope.reads = None;
        if !self.facts.is_empty() {
            scope.add_local_facts(&self.facts);
        }
        scope.locals.update(&self.variables);
        Resolver::new(&scope, &task.keywords).all_hold(&task.keywords.when).ok()
    }
}
