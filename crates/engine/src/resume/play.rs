//! What a play decides before its first task. A resumed run has to decide the same.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use refit_playbook::Play;
use refit_value::source::Diagnostic;
use refit_value::{Map, Text};

use super::format::{Exact, Note};
use super::journal::Journal;
use super::listing::some_of;
use crate::run::{HostState, Run};
use crate::variables::{Scope, prompt};

pub struct PlayJournal<'a> {
    journal: &'a Journal,
    play: &'a Play,
    /// The play's label after a count, because a play can run several times.
    key: String,
}

impl<'a> PlayJournal<'a> {
    pub fn begin(journal: &'a Journal, play: &'a Play) -> Self {
        let mut counts = journal.counters.plays.lock();
        let count = counts.entry(play.label()).or_default();
        *count += 1;
        Self { journal, play, key: format!("{count} {}", play.label()) }
    }

    /// The variables of `vars_prompt`. It asks only for those that the journal does not have.
    pub fn prompt_answers(&self, scope: &Scope) -> Result<Map, Diagnostic> {
        let known = self.journal.past.lock().answers.remove(&self.key);
        let mut answers = known.and_then(|known| known.as_map().cloned()).unwrap_or_default();
        let open = self.play.prompts.iter().filter(|it| !answers.contains_key(it.name.as_str()));
        let new = prompt::ask(scope, open)?;
        if !new.is_empty() {
            answers.extend(new);
            let answers = Exact(answers.clone().into());
            self.journal.write(vec![Note::Answers { play: self.key.clone(), answers }])?;
        }
        Ok(answers)
    }

    /// The hosts that the play had before the run was resumed.
    pub fn earlier_hosts(&self) -> Option<Vec<Text>> {
        let past = self.journal.past.lock();
        Some(past.play_hosts.get(&self.key)?.iter().map(|name| name.as_str().into()).collect())
    }

    /// Sorts the hosts into their earlier order, so that `serial` makes the same batches, and
    /// records that order. Fails if the play has lost hosts, or has gained any that no task added.
    pub fn keep_order(&self, queue: &mut [Arc<HostState>], run: &Run) -> Result<(), Diagnostic> {
        let earlier = self.journal.past.lock().play_hosts.remove(&self.key);
        if let Some(earlier) = &earlier {
            let ranks: HashMap<&str, usize> = earlier.iter().map(String::as_str).zip(0..).collect();
            let now: HashSet<&str> = queue.iter().map(|host| host.name.as_str()).collect();
            let gone = earlier.iter().map(String::as_str).filter(|name| !now.contains(name));
            let new = queue.iter().map(|host| host.name.as_str());
            let new = new
                .filter(|name| !ranks.contains_key(name) && !run.inventory.has_addition_for(name));
            let changes = [listed("lost", gone.collect()), listed("gained", new.collect())];
            let changes: Vec<_> = changes.into_iter().flatten().collect();
            if !changes.is_empty() && self.journal.choices.edited.is_none() {
                let message = format!("since the play began, it has {}", changes.join(" and "));
                return Err(Diagnostic::invalid(message)
                    .help("undo that, or go on with today's hosts with `--edited keep`"));
            }
            queue.sort_by_key(|host| ranks.get(host.name.as_str()).copied().unwrap_or(usize::MAX));
        }
        let hosts: Vec<_> = queue.iter().map(|host| host.name.to_string()).collect();
        if earlier.as_ref() == Some(&hosts) {
            return Ok(());
        }
        self.journal.write(vec![Note::Hosts { play: self.key.clone(), hosts }])
    }
}

fn listed(verb: &str, hosts: Vec<&str>) -> Option<String> {
    let noun = if hosts.len() == 1 { "host" } else { "hosts" };
    (!hosts.is_empty()).then(|| format!("{verb} the {noun} {}", some_of(&hosts)))
}
