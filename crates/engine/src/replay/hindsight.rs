//! A block that starts again finds its own half-done work, and may take that for a reason to skip
//! the rest. So conditions are also tried with what it had found the first time.

use refit_event::Step;
use refit_module::Effect;
use refit_playbook::Task;
use refit_template::{Variable, Variables};
use refit_value::source::Diagnostic;
use refit_value::{Map, Value};

use super::Blocks;
use super::recall::Recall;
use super::turn::Turn;
use crate::step::Resolver;
use crate::variables::{Scope, add_facts};

/// What a host's tasks had found before their block started again.
#[derive(Clone, Default)]
pub struct Hindsight {
    variables: Map,
    facts: Map,
    /// The latest life that started such a block again.
    life: usize,
}

impl Hindsight {
    /// For each task that the host gets a result of.
    pub fn add(&mut self, task: &Task, recall: &Recall, step: impl FnOnce() -> Step) {
        let former = recall.entry.former.as_ref();
        let report = former.and_then(|(life, entry)| Some((*life, entry.report(&step())?)));
        let Some((life, report)) = report else {
            task.register.iter().for_each(|name| _ = self.variables.take(name));
            return;
        };
        self.life = self.life.max(life);
        for step in report.steps() {
            match (step.result.get("ansible_facts"), step.effect) {
                (Some(Value::Map(set)), Effect::SetsVariables | Effect::IncludesVariables) => {
                    self.variables.update(set);
                }
                (Some(Value::Map(facts)), Effect::OnHost) => self.facts.update(facts),
                _ => {}
            }
        }
        if let Some(name) = &task.register {
            self.variables.set(name, report.summary.result);
        }
    }

    fn verdict(&self, task: &Task, scope: &Scope) -> Option<bool> {
        if self.life == 0 {
            return None;
        }
        let mut scope = scope.clone();
        scope.reads = None;
        if !self.facts.is_empty() {
            if let Some(Variable::Value(known)) = scope.get("ansible_facts") {
                scope.locals.set("ansible_facts", known);
            }
            add_facts(&mut scope.locals, &self.facts, &scope.run.config);
        }
        scope.locals.update(&self.variables);
        Resolver::new(&scope, &task.keywords).all_hold(&task.keywords.when).ok()
    }
}

impl Turn<'_> {
    /// Whether to run a task whose `when` gives `holds` now. Stops the run if that is in doubt.
    pub fn reconsider(&self, task: &Task, scope: &Scope, holds: bool) -> Result<bool, Diagnostic> {
        if self.hindsight.verdict(task, scope).is_none_or(|former| former == holds) {
            return Ok(holds);
        }
        let replay = self.sheet.replay;
        // The flag that started the block again was no answer to this.
        let is_answer = self.hindsight.life < replay.past.lock().life;
        if let Some(choice) = replay.choices.blocks.filter(|_| is_answer) {
            return Ok(if choice == Blocks::Restart { holds } else { !holds });
        }
        let Step { host, task, .. } = &self.step;
        let (name, verb) = (&task.name, if holds { "run" } else { "be skipped" });
        let error = Diagnostic::invalid(format!(
            "`{name}` would {verb} on {host} only because a block started again, and may have \
             found its own half-done work"
        ))
        .help(
            "resume with `--blocks continue` to decide by what the block found the first time, or \
             with `--blocks restart` to decide by what it has found now",
        );
        self.halt(error.clone());
        Err(error)
    }
}
