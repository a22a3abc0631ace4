//! What the notes of a run's earlier lives add up to.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::Blocks;
use super::edits::Edit;
use super::identity::Identity;
use super::note::{Mark, Note};
use super::plays::some_of;
use super::sources::Rewrite;
use super::trail::{Trail, Unwound};
use crate::source::Diagnostic;
use crate::value::Value;

#[derive(Default)]
pub struct Past {
    pub(super) trails: HashMap<String, Trail>,
    /// The tasks that have ended a host. They may be edited, although other hosts have finished them.
    pub(super) fixable: HashSet<Identity>,
    pub(super) answers: HashMap<String, Value>,
    pub(super) hosts: HashMap<String, Vec<String>>,
    pub(super) rewrites: HashSet<Rewrite>,
    /// The lives that changed the jump host, and were killed before they could list their rewrites.
    pub(super) lives_without_rewrites: HashSet<usize>,
    life: usize,
    /// The highest number that a task has had.
    pub last_number: u64,
    /// Whether a module kept something in memory, so that the run cannot go on from the middle.
    pub held_state: bool,
}

impl Past {
    /// The state in which a new life finds the run. Fails if that would repeat a command unasked.
    pub fn of(notes: Vec<Note>, blocks: Option<Blocks>) -> Result<Self, Diagnostic> {
        let mut past = Self::default();
        notes.into_iter().for_each(|note| past.add(note));
        if blocks.is_none() && !past.held_state && !past.is_cleaning_up() {
            past.refuse_repeats()?;
        }
        past.add(Note::resumed(blocks));
        Ok(past)
    }

    pub fn finished_tasks(&self) -> usize {
        let entries = self.trails.values().flat_map(|trail| trail.entries.values());
        entries.filter(|entry| entry.ending.is_some()).count()
    }

    pub fn has_host(&self, name: &str) -> bool {
        self.trails.contains_key(name)
    }

    /// Without those of a `rescue` or an `always` that a failure took back.
    pub(super) fn edits(&self) -> Vec<Edit> {
        let entries = self.trails.values().flat_map(|trail| {
            trail.entries.values().chain(trail.reopened.values().map(|(_, entry)| entry))
        });
        let steps = entries.flat_map(|entry| entry.steps.values());
        steps.flat_map(|step| step.edits.iter().copied()).collect()
    }

    fn add(&mut self, note: Note) {
        match note {
            Note::Resumed => self.rewind(Blocks::Restart),
            Note::ResumedInsideBlocks => self.rewind(Blocks::Continue),
            Note::HeldState => self.held_state = true,
            Note::Answers { play, answers } => _ = self.answers.insert(play, answers.0),
            Note::Hosts { play, hosts } => _ = self.hosts.insert(play, hosts),
            Note::ChangingJumpHost => _ = self.lives_without_rewrites.insert(self.life),
            Note::Rewrites(rewrites) => {
                self.lives_without_rewrites.remove(&self.life);
                self.rewrites.extend(rewrites);
            }
            Note::Task { host, ordinal, mark } => {
                let trail = self.trails.entry(host).or_default();
                let failed = match &mark {
                    Mark::Began { number, .. } => {
                        self.last_number = self.last_number.max(*number);
                        None
                    }
                    Mark::Failed | Mark::Reopened => trail.entries.get(&ordinal),
                    _ => None,
                };
                self.fixable.extend(failed.map(|entry| entry.identity.clone()));
                trail.add(ordinal, mark);
            }
        }
    }

    /// While a command of an `always` may still be running, no host goes back: the next life first
    /// lets the hosts finish as they had begun.
    fn is_cleaning_up(&self) -> bool {
        self.trails.values().any(Trail::is_cleaning_up)
    }

    fn rewind(&mut self, blocks: Blocks) {
        self.life += 1;
        if self.is_cleaning_up() {
            return;
        }
        for trail in self.trails.values_mut() {
            let cause = trail.unwound().and_then(|it| trail.entries.get(&it.cause));
            let failed = cause.filter(|entry| entry.went_wrong());
            self.fixable.extend(failed.map(|entry| entry.identity.clone()));
            trail.rewind(blocks, self.life);
        }
    }

    fn refuse_repeats(&self) -> Result<(), Diagnostic> {
        let mut repeats = BTreeMap::<(u64, &str), BTreeSet<&str>>::new();
        for (host, trail) in &self.trails {
            let Some(Unwound { start, cause }) = trail.unwound() else { continue };
            let done = start..=cause.max(start);
            let shared =
                trail.shared.range(done.clone()).filter_map(|(ordinal, (runner, there))| {
                    Some((ordinal, self.trails.get(runner)?.entries.get(there)?))
                });
            for (ordinal, entry) in trail.entries.range(done).chain(shared) {
                if entry.ran_command(*ordinal == cause) {
                    repeats.entry((*ordinal, &entry.identity.label)).or_default().insert(host);
                }
            }
        }
        let line = |((_, label), hosts): ((u64, &str), BTreeSet<&str>)| {
            format!("\n  `{label}` on {}", some_of(&Vec::from_iter(hosts)))
        };
        let lines: String = repeats.into_iter().map(line).collect();
        if lines.is_empty() {
            return Ok(());
        }
        let message = format!(
            "a block's `rescue` or `always` ran before the failure, so the block has to start \
             again, which repeats the commands of:{lines}"
        );
        Err(Diagnostic::invalid(message).help(
            "resume with `--blocks restart` to repeat them, or, if nothing of the block was undone, \
             with `--blocks continue` to go on from the task that failed",
        ))
    }
}
