//! Finished work that later work has overtaken: it comes after it in the playbook, but ran before.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use refit_event::Status;
use refit_playbook::Task;
use refit_value::source::Diagnostic;
use refit_value::{Text, Value};

use super::plays::some_of;
use super::{Identity, Recall, Replay};
use crate::step::Report;
use crate::variables::Scope;

/// A list of tasks in a message is cut after this many.
const TASKS_NAMED: usize = 20;

/// Tasks by their position, each with its label and hosts.
type Tasks = IndexMap<String, (String, IndexSet<Text>)>;

#[derive(Default)]
pub struct Overtaken {
    /// The hosts that have worked since they failed, and the latest life in which one has.
    returned: IndexSet<Text>,
    latest_return: usize,
    /// What ran before they had, and the positions of the tasks that they have run themselves.
    without_them: Tasks,
    with_them: HashSet<String>,
    with_old_answers: Tasks,
    /// For each host, what it has notified in this play, and the latest life in which it did.
    notified: HashMap<Text, HashMap<String, usize>>,
}

impl Overtaken {
    pub fn begin_play(&mut self) {
        self.notified.clear();
    }
}

impl Replay {
    /// Takes note of a result, be it new or from the journal.
    pub fn review(&self, task: &Task, identity: &Identity, recall: &Recall, report: &Report) {
        let host = &report.summary.step.host;
        let (now, had_failed) = {
            let past = self.past.lock();
            (past.life, past.failed_once.contains(host.as_str()))
        };
        if now == 0 || report.summary.status() == Status::Skipped {
            return;
        }
        let life = if recall.is_finished() { recall.entry.life } else { now };
        let (seen, position) = (&mut *self.overtaken.lock(), task.position.to_string());
        let add_to = |tasks: &mut Tasks| {
            let new = || (identity.label.clone(), IndexSet::new());
            tasks.entry(position.clone()).or_insert_with(new).1.insert(host.clone());
        };
        if life < now && recall.entry.inputs.has_answers() {
            add_to(&mut seen.with_old_answers);
        }
        if identity.only_computes {
            return;
        }
        let gathers = refit_playbook::gathers_facts(&task.action_name);
        if had_failed && life > 0 {
            seen.returned.insert(host.clone());
            seen.latest_return = seen.latest_return.max(life);
            seen.with_them.insert(position);
        } else if life < seen.latest_return && !gathers {
            add_to(&mut seen.without_them);
        }
        if life > 0 && report.summary.status() == Status::Changed {
            for name in report.steps().iter().flat_map(|step| &step.notify) {
                let known = seen.notified.entry(host.clone()).or_default();
                let latest = known.entry(name.clone()).or_default();
                *latest = life.max(*latest);
            }
        }
    }

    /// Whether the scope's task is a handler, which a task has notified since it ran in `life`.
    pub(super) fn is_notified_since(&self, life: usize, scope: &Scope) -> bool {
        let handler = scope.task.as_ref().filter(|task| task.is_handler);
        let Some((handler, host)) = handler.zip(scope.host.as_ref()) else { return false };
        let mut notified =
            self.overtaken.lock().notified.get(&host.name).cloned().unwrap_or_default();
        notified.retain(|_, latest| *latest > life);
        if notified.is_empty() {
            return false;
        }
        let name = handler.name.as_ref().and_then(|name| scope.templar().render(name).ok());
        name.iter().chain(&handler.listen).map(Value::to_string).any(|own| {
            let in_role = format!(" : {own}");
            notified.keys().any(|name| *name == own || name.ends_with(&in_role))
        })
    }

    /// The finished work that may differ from that of an uninterrupted run, though refit cannot tell.
    pub fn doubts(&self) -> Vec<Diagnostic> {
        let Overtaken { returned, mut without_them, with_them, with_old_answers, .. } =
            std::mem::take(&mut *self.overtaken.lock());
        without_them.retain(|position, _| !with_them.contains(position));
        let absent = format!("these tasks ran while {} had failed", listed(&returned));
        let asked = "these tasks keep what a `pipe`, `lines` or `url` lookup gave earlier".into();
        let doubt = |(tasks, what, condition): (Tasks, String, &str)| {
            let line = |(label, hosts): &(String, _)| format!("\n  `{label}` on {}", listed(hosts));
            let mut lines: Vec<_> = tasks.values().take(TASKS_NAMED).map(line).collect();
            let rest = tasks.len() - lines.len();
            lines.extend((rest > 0).then(|| format!("\n  and {rest} more")));
            let message = format!("{what}, and were not run again:{}", lines.concat());
            let help = format!("if {condition}, run them again, or everything with `--from-start`");
            (!tasks.is_empty()).then(|| Diagnostic::warning(message).help(help))
        };
        let kinds = [
            (without_them, absent, "they depend on what the resumed hosts have done since"),
            (with_old_answers, asked, "the answer is another by now"),
        ];
        kinds.into_iter().filter_map(doubt).collect()
    }
}

fn listed(hosts: &IndexSet<Text>) -> String {
    some_of(&hosts.iter().map(Text::as_str).collect::<Vec<_>>())
}
