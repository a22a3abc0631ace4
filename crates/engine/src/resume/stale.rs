//! Finished tasks that might give another result now, although nothing that refit can compare has
//! changed. A resumed run does not repeat them, and names them in a warning at its end.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use refit_playbook::Task;
use refit_value::Text;
use refit_value::source::Diagnostic;

use super::listing::some_of;

/// A list of tasks in a message is cut after this many.
const TASKS_NAMED: usize = 20;

/// Tasks by their position in the playbook, each with its label and hosts.
type Tasks = IndexMap<String, (String, IndexSet<Text>)>;

#[derive(Default)]
pub struct StaleWork {
    /// The hosts that had failed and have done work since, and the latest invocation in which one
    /// did.
    resumed_hosts: IndexSet<Text>,
    resumed_in: usize,
    /// The tasks that come after that work in the playbook, but ran before it.
    ran_without_them: Tasks,
    /// The positions of the tasks that the resumed hosts have run themselves.
    ran_on_them: HashSet<String>,
    with_old_answers: Tasks,
}

/// One result of a task that was not skipped.
pub struct Seen<'a> {
    pub task: &'a Task,
    pub host: &'a Text,
    /// The invocation in which the task finished.
    pub invocation: usize,
    /// The host has failed in an earlier invocation.
    pub had_failed: bool,
    pub only_computes: bool,
    pub gathers_facts: bool,
    /// The result is a saved one, and used a lookup that is not asked again.
    pub has_old_answers: bool,
}

impl StaleWork {
    pub fn add(&mut self, seen: &Seen<'_>) {
        let position = seen.task.position.to_string();
        let add_to = |tasks: &mut Tasks| {
            let new = || (seen.task.label(), IndexSet::new());
            tasks.entry(position.clone()).or_insert_with(new).1.insert(seen.host.clone());
        };
        if seen.has_old_answers {
            add_to(&mut self.with_old_answers);
        }
        if seen.only_computes {
            return;
        }
        if seen.had_failed && seen.invocation > 0 {
            self.resumed_hosts.insert(seen.host.clone());
            self.resumed_in = self.resumed_in.max(seen.invocation);
            self.ran_on_them.insert(position);
        } else if seen.invocation < self.resumed_in && !seen.gathers_facts {
            add_to(&mut self.ran_without_them);
        }
    }

    pub fn into_warnings(self) -> Vec<Diagnostic> {
        let Self { resumed_hosts, mut ran_without_them, ran_on_them, with_old_answers, .. } = self;
        ran_without_them.retain(|position, _| !ran_on_them.contains(position));
        let absent = format!("these tasks ran while {} had failed", listed(&resumed_hosts));
        let asked = "these tasks keep what a `pipe`, `lines` or `url` lookup gave earlier".into();
        let warning = |(tasks, what, condition): (Tasks, String, &str)| {
            let line = |(label, hosts): &(String, _)| format!("\n  `{label}` on {}", listed(hosts));
            let mut lines: Vec<_> = tasks.values().take(TASKS_NAMED).map(line).collect();
            let rest = tasks.len() - lines.len();
            lines.extend((rest > 0).then(|| format!("\n  and {rest} more")));
            let message = format!("{what}, and were not run again:{}", lines.concat());
            let help = format!("if {condition}, run them again, or everything with `--from-start`");
            (!tasks.is_empty()).then(|| Diagnostic::warning(message).help(help))
        };
        let kinds = [
            (ran_without_them, absent, "they depend on what the resumed hosts have done since"),
            (with_old_answers, asked, "the answer is another by now"),
        ];
        kinds.into_iter().filter_map(warning).collect()
    }
}

fn listed(hosts: &IndexSet<Text>) -> String {
    some_of(&hosts.iter().map(Text::as_str).collect::<Vec<_>>())
}
