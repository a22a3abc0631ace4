//! What a play decides before its first task, and must decide alike in every life.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use refit_playbook::Play;
use refit_value::source::Diagnostic;
use refit_value::{Map, Text};

use super::Replay;
use super::note::Note;
use super::stored::Exact;
use crate::variables::{HostState, Scope};

/// A host list in a message is cut after this many.
const HOSTS_NAMED: usize = 5;

impl Replay {
    /// A name for this run of the play, which is the same in every life.
    pub fn begin_play(&self, play: &Play) -> String {
        self.overtaken.lock().begin_play();
        let mut plays = self.plays.lock();
        let count = plays.entry(play.label()).or_default();
        *count += 1;
        format!("{count} {}", play.label())
    }

    /// Asks only what `vars_prompt` has not asked before.
    pub fn answers(&self, key: &str, play: &Play, scope: &Scope) -> Result<Map, Diagnostic> {
        let known = self.past.lock().answers.remove(key);
        let mut answers = known.and_then(|known| known.as_map().cloned()).unwrap_or_default();
        let open = play.prompts.iter().filter(|it| !answers.contains_key(it.name.as_str()));
        let new = scope.ask(open)?;
        if !new.is_empty() {
            answers.extend(new);
            let answers = Exact(answers.clone().into());
            self.write(vec![Note::Answers { play: key.into(), answers }])?;
        }
        Ok(answers)
    }

    pub fn earlier_hosts(&self, key: &str) -> Option<Vec<Text>> {
        Some(self.past.lock().hosts.get(key)?.iter().map(|name| name.as_str().into()).collect())
    }

    /// Keeps the earlier order, and with it the batches. Only a task may have added hosts since.
    pub fn keep_order(
        &self,
        key: &str,
        queue: &mut [Arc<HostState>],
        was_added_by_task: impl Fn(&str) -> bool,
    ) -> Result<(), Diagnostic> {
        let earlier = self.past.lock().hosts.remove(key);
        if let Some(earlier) = &earlier {
            let ranks: HashMap<&str, usize> = earlier.iter().map(String::as_str).zip(0..).collect();
            let now: HashSet<&str> = queue.iter().map(|host| host.name.as_str()).collect();
            let gone = earlier.iter().map(String::as_str).filter(|name| !now.contains(name));
            let new = queue.iter().map(|host| host.name.as_str());
            let new = new.filter(|name| !ranks.contains_key(name) && !was_added_by_task(name));
            let changes = [listed("lost", gone.collect()), listed("gained", new.collect())];
            let changes: Vec<_> = changes.into_iter().flatten().collect();
            if !changes.is_empty() && self.choices.edited.is_none() {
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
        self.write(vec![Note::Hosts { play: key.into(), hosts }])
    }
}

fn listed(verb: &str, hosts: Vec<&str>) -> Option<String> {
    let noun = if hosts.len() == 1 { "host" } else { "hosts" };
    (!hosts.is_empty()).then(|| format!("{verb} the {noun} {}", some_of(&hosts)))
}

pub fn some_of(hosts: &[&str]) -> String {
    let (named, rest) = hosts.split_at(hosts.len().min(HOSTS_NAMED));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    named.join(", ") + &more
}
