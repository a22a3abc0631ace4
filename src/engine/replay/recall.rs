//! Finds a host's entry for the task that it meets, and sees whether the entry still holds.

use super::entry::Entry;
use super::identity::Identity;
use super::inputs::{Digester, Inputs};
use super::{Edited, Replay};
use crate::engine::step::Report;
use crate::engine::variables::{HostState, Scope};
use crate::event::Step;
use crate::playbook::Task;
use crate::source::Diagnostic;

/// Where a host stands with a task.
pub struct Recall {
    pub(super) ordinal: u64,
    pub(super) entry: Entry,
    pub(super) start: Start,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Afresh,
    /// From the work of a failed task.
    Adopting,
    /// The journal has this entry in this place.
    GoingOn,
}

impl Recall {
    pub fn is_finished(&self) -> bool {
        self.entry.ending.is_some()
    }

    pub fn report(&self, step: &Step) -> Option<Report> {
        self.entry.report(step)
    }

    /// The number that the task had in the events of an earlier life.
    pub fn number(&self) -> Option<u64> {
        Some(self.entry.number).filter(|number| *number > 0)
    }
}

impl Replay {
    /// Whether an earlier life began the host's current task on this very host.
    pub fn knows(&self, host: &HostState) -> bool {
        let ordinal = host.progress.lock().tasks_begun;
        self.past.lock().trails.get(host.name.as_str()).is_some_and(|trail| {
            trail.entries.contains_key(&ordinal)
                || trail.reopened.values().any(|(place, _)| *place == ordinal)
        })
    }

    /// Gives the host the result of a `run_once` task whose own host has left the play since.
    pub fn inherit(&self, host: &HostState, identity: &Identity) {
        let ordinal = host.progress.lock().tasks_begun;
        let mut past = self.past.lock();
        let entries = past.trails.values().filter_map(|trail| trail.entries.get(&ordinal));
        let found = entries.filter(|it| it.ending.is_some() && it.identity.is_same_task(identity));
        // Later batches have the same task in the same place.
        let found = found.min_by_key(|entry| entry.number).cloned();
        if let Some((trail, entry)) = past.trails.get_mut(host.name.as_str()).zip(found) {
            trail.entries.insert(ordinal, Entry { inputs: Inputs::default(), ..entry });
        }
    }

    pub fn was_diverted(&self, host: &HostState) -> bool {
        let ordinal = host.progress.lock().tasks_begun;
        let past = self.past.lock();
        past.trails.get(host.name.as_str()).is_some_and(|trail| trail.diversions.contains(&ordinal))
    }

    /// Whether the host met this task next, if the journal can tell.
    pub fn met_next(&self, host: &HostState, task: &Task) -> Option<bool> {
        let next = host.progress.lock().tasks_begun + 1;
        let past = self.past.lock();
        let entry = past.trails.get(host.name.as_str())?.entries.get(&next)?;
        Some(entry.identity.label == task.label())
    }

    /// For the host's current task. Fails if an edit has made the record wrong.
    pub fn recall(
        &self,
        host: &HostState,
        identity: &Identity,
        digester: &Digester,
        scope: impl FnOnce() -> Result<Scope, Diagnostic>,
    ) -> Result<Recall, Diagnostic> {
        let (name, ordinal) = (&host.name, host.progress.lock().tasks_begun);
        let afresh = Recall { ordinal, entry: Entry::default(), start: Start::Afresh };
        let mut past = self.past.lock();
        let Some(trail) = past.trails.get_mut(name.as_str()) else { return Ok(afresh) };
        let Some(entry) = trail.entries.remove(&ordinal) else {
            if trail.is_beyond(ordinal) {
                return Err(reordered(&format!("{name} has passed `{}`", identity.label)));
            }
            let is_it = |(place, failed): &(u64, Entry)| {
                failed.identity.is_same_task(identity)
                    || (*place == ordinal && failed.identity.label == identity.label)
            };
            let number = trail.reopened.iter().find(|(_, it)| is_it(it)).map(|(number, _)| *number);
            let failed = number.and_then(|number| trail.reopened.remove(&number));
            return Ok(failed.map_or(afresh, |(_, entry)| Recall {
                ordinal,
                entry,
                start: Start::Adopting,
            }));
        };
        let is_fixable = past.fixable.contains(&entry.identity);
        drop(past);

        let earlier = &entry.identity;
        let is_harmless = earlier.only_computes && identity.only_computes;
        let may_differ = (is_fixable || is_harmless) && earlier.label == identity.label;
        if !may_differ && !earlier.is_same_task(identity) {
            let (old, new) = (&earlier.label, &identity.label);
            let other = if old == new { "another " } else { "" };
            return Err(reordered(&format!("`{new}` stands where {name} ran {other}`{old}`")));
        }
        let scope = scope()?;
        let edited = earlier.edited_part(identity, entry.was_ruled_out()).map(str::to_owned);
        let edited = edited.or_else(|| digester.edited(&entry.inputs, &scope));
        let again = Recall { entry: Entry { number: entry.number, ..Entry::default() }, ..afresh };
        match (edited, self.choices.edited) {
            (Some(_), _) if is_harmless => return Ok(again),
            (Some(_), _) if is_fixable => {}
            (Some(_), Some(Edited::Redo)) if !entry.awaits_command() => return Ok(again),
            (None, _) | (Some(_), Some(_)) => {}
            (Some(what), None) => {
                let verb = if entry.ending.is_some() { "finished" } else { "began" };
                let label = &identity.label;
                let message = format!("{what} changed after `{label}` {verb} on {name}");
                return Err(Diagnostic::invalid(message).help(
                    "undo that, or resume with `--edited keep` to leave such tasks as they are, \
                     or with `--edited redo` to run them again",
                ));
            }
        }
        Ok(Recall { ordinal, entry, start: Start::GoingOn })
    }
}

fn reordered(how: &str) -> Diagnostic {
    Diagnostic::invalid(format!("the tasks are no longer those that ran: {how}"))
        .help("undo that, or resume with `--from-start` to run everything again")
}
