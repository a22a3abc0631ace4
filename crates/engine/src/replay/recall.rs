//! Finds a host's entry for the task that it meets, and sees whether the entry still holds.

use refit_event::Step;
use refit_playbook::{Action, Task};
use refit_value::source::Diagnostic;

use super::entry::Entry;
use super::identity::Identity;
use super::inputs::{Digester, Inputs};
use super::note::{Mark, Note};
use super::trail::Restart;
use super::{Edited, Replay};
use crate::step::Report;
use crate::variables::{HostState, Scope};

const FLEET_ADVICE: &str = "a host that had failed is back, or the project has changed: resume with \
    `--edited redo` to run such tasks again, or with `--edited keep` to leave them as they are";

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

    /// Where the task ran among those of all hosts. Those of this life come last.
    pub fn position(&self) -> u64 {
        if self.is_finished() { self.entry.position } else { u64::MAX }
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

    /// Where the host began its current task among those of all hosts. This life comes last.
    pub fn position(&self, host: &HostState) -> u64 {
        let ordinal = host.progress.lock().tasks_begun;
        let past = self.past.lock();
        let entry = past.trails.get(host.name.as_str()).and_then(|it| it.entries.get(&ordinal));
        entry.map_or(u64::MAX, |entry| entry.position)
    }

    /// Gives the host the result of a `run_once` task whose own host has left the play or gone back
    /// since. Says whether there is one.
    pub fn inherit(&self, host: &HostState, identity: &Identity) -> bool {
        let ordinal = host.progress.lock().tasks_begun;
        let mut past = self.past.lock();
        let forgotten = past.trails.values().filter_map(|trail| trail.forgotten.get(&ordinal));
        let kept = past.trails.values().filter_map(|trail| trail.entries.get(&ordinal));
        let entries = forgotten.chain(kept);
        let found = entries.filter(|it| it.ending.is_some() && it.identity.is_same_task(identity));
        // Later batches have the same task in the same place.
        let found = found.min_by_key(|entry| entry.number).cloned();
        let Some((trail, entry)) = past.trails.get_mut(host.name.as_str()).zip(found) else {
            return false;
        };
        trail.entries.insert(ordinal, Entry { inputs: Inputs::default(), ..entry });
        true
    }

    /// About the block whose first task is the host's `start`th, if that is started again.
    pub fn take_restart(&self, host: &HostState, start: u64) -> Restart {
        let mut past = self.past.lock();
        let trail = past.trails.get_mut(host.name.as_str());
        trail.and_then(|trail| trail.restarts.remove(&start)).unwrap_or_default()
    }

    /// Keeps a later task from passing for one that a block did not meet when it started again.
    pub fn drop_reopened(&self, host: &HostState, start: u64) {
        if let Some(trail) = self.past.lock().trails.get_mut(host.name.as_str()) {
            trail.reopened.retain(|_, (_, entry)| entry.restarted_block != Some(start));
        }
    }

    /// The journals of older versions say nothing about blocks. If tasks followed the failure of
    /// the host's current task, this notes that they were those of the block at `start`.
    pub fn explain_failure(&self, host: &HostState, start: u64) -> Result<bool, Diagnostic> {
        let (name, cause) = (host.name.as_str(), host.progress.lock().tasks_begun);
        if !self.past.lock().trails.get(name).is_some_and(|trail| trail.is_unexplained(cause)) {
            return Ok(false);
        }
        let mark = Mark::Unwinding { cause };
        self.write(vec![Note::Task { host: name.into(), ordinal: start, mark }]).map(|()| true)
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
        digester: &Digester<'_>,
        scope: impl FnOnce() -> Result<Scope, Diagnostic>,
    ) -> Result<Recall, Diagnostic> {
        let (name, ordinal) = (&host.name, host.progress.lock().tasks_begun);
        let afresh = Recall { ordinal, entry: Entry::default(), start: Start::Afresh };
        let mut past = self.past.lock();
        let Some(trail) = past.trails.get_mut(name.as_str()) else { return Ok(afresh) };
        let Some(mut entry) = trail.entries.remove(&ordinal) else {
            if trail.is_beyond(ordinal) {
                return Err(reordered(&format!("{name} has passed `{}`", identity.label)));
            }
            let is_it = |(place, failed): &(u64, Entry)| {
                failed.identity.is_same_task(identity)
                    || (*place == ordinal && failed.identity.label == identity.label)
            };
            let number = trail.reopened.iter().find(|(_, it)| is_it(it)).map(|(number, _)| *number);
            let failed = number.and_then(|number| trail.reopened.remove(&number));
            drop(past);
            let Some((_, mut entry)) = failed else { return Ok(afresh) };
            self.check_items(name, &mut entry, digester)?;
            return Ok(Recall { ordinal, entry, start: Start::Adopting });
        };
        let is_fixable = past.fixable.contains(&entry.identity);
        // Evaluating a task again is wrong if it was the run that changed the task's file.
        let knows_rewrites = past.lives_without_rewrites.is_empty();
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
        let edited = edited.or_else(|| digester.edited_variable(&entry.inputs, &scope));
        let mut items = entry.steps.values().filter(|_| entry.ending.is_some() || is_harmless);
        let awaits_fix = is_fixable && (entry.ending.is_none() || entry.went_wrong());
        let file = if awaits_fix { None } else { digester.edited_file(&entry.inputs.files) };
        let file = file.or_else(|| items.find_map(|step| digester.edited_file(&step.files)));
        let again = Recall { entry: Entry { number: entry.number, ..Entry::default() }, ..afresh };
        let fleet = digester.changed_fleet(&entry.inputs, &scope).filter(|_| !awaits_fix);
        // Another outcome of these would lead the host to other tasks than it has run.
        let steers = scope.task.as_ref().is_some_and(|it| !matches!(it.action, Action::Module(_)));
        let is_outdated = edited.is_some() || (fleet.is_some() && !steers);
        if is_harmless && (is_outdated || (file.is_some() && knows_rewrites)) {
            return Ok(again);
        }
        if entry.ending.is_some() && self.is_notified_since(entry.life, &scope) {
            return Ok(again);
        }
        let edited = edited.filter(|_| !is_fixable).or(file);
        let is_edit = edited.is_some();
        match (edited.or(fleet), self.choices.edited) {
            (Some(_), Some(Edited::Redo)) if !entry.awaits_command() => return Ok(again),
            (Some(what), None) => {
                let verb = if entry.ending.is_some() { "finished" } else { "began" };
                let error = changed(&what, &format!("`{}` {verb} on {name}", identity.label));
                return Err(if is_edit { error } else { error.help(FLEET_ADVICE) });
            }
            _ if entry.ending.is_none() => self.check_items(name, &mut entry, digester)?,
            _ => {}
        }
        Ok(Recall { ordinal, entry, start: Start::GoingOn })
    }

    /// Sees whether the finished items of an unfinished loop still hold.
    fn check_items(
        &self,
        host: &str,
        entry: &mut Entry,
        digester: &Digester<'_>,
    ) -> Result<(), Diagnostic> {
        for step in entry.steps.values_mut().filter(|step| step.report.is_some()) {
            match (digester.edited_file(&step.files), self.choices.edited) {
                (None, _) | (_, Some(Edited::Keep)) => {}
                (Some(_), Some(Edited::Redo)) => step.start_again(),
                (Some(what), None) => {
                    let label = &entry.identity.label;
                    return Err(changed(
                        &what,
                        &format!("an item of `{label}` finished on {host}"),
                    ));
                }
            }
        }
        Ok(())
    }
}

fn changed(what: &str, event: &str) -> Diagnostic {
    Diagnostic::invalid(format!("{what} changed after {event}")).help(
        "undo that, or resume with `--edited keep` to leave such tasks as they are, \
         or with `--edited redo` to run them again",
    )
}

fn reordered(how: &str) -> Diagnostic {
    Diagnostic::invalid(format!("the tasks are no longer those that ran: {how}"))
        .help("undo that, or resume with `--from-start` to run everything again")
}
