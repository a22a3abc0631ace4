//! What the notes of a run's earlier lives add up to.

use std::collections::{HashMap, HashSet};

use refit_value::Value;
use refit_value::source::Diagnostic;

use super::Blocks;
use super::edits::Edit;
use super::identity::Identity;
use super::note::{Mark, Note};
use super::sources::Rewrite;
use super::trail::{Restart, Trail};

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
    pub(super) life: usize,
    /// How many notes there are.
    position: u64,
    /// The hosts that a failure has ended in any life.
    pub(super) failed_once: HashSet<String>,
    /// The highest number that a task has had.
    pub last_number: u64,
    /// Whether a module kept something in memory, so that the run cannot go on from the middle.
    pub held_state: bool,
}

impl Past {
    /// The state in which a new life finds the run. Fails if that needs a decision about blocks.
    pub fn of(notes: Vec<Note>, blocks: Option<Blocks>) -> Result<Self, Diagnostic> {
        let mut past = Self::default();
        notes.into_iter().for_each(|note| past.add(note));
        if !past.held_state && !past.is_cleaning_up() {
            past.refuse_doubts(blocks)?;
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
        self.position += 1;
        match note {
            Note::ResumedByChanges => self.rewind(None),
            Note::Resumed => self.rewind(Some(Blocks::Restart)),
            Note::ResumedInsideBlocks => self.rewind(Some(Blocks::Continue)),
            Note::HeldState => self.held_state = true,
            Note::Answers { play, answers } => _ = self.answers.insert(play, answers.0),
            Note::Hosts { play, hosts } => _ = self.hosts.insert(play, hosts),
            Note::ChangingJumpHost => _ = self.lives_without_rewrites.insert(self.life),
            Note::Rewrites(rewrites) => {
                self.lives_without_rewrites.remove(&self.life);
                self.rewrites.extend(rewrites);
            }
            Note::Task { host, ordinal, mark } => {
                if matches!(mark, Mark::Failed | Mark::Dragged) {
                    self.failed_once.insert(host.clone());
                }
                let trail = self.trails.entry(host).or_default();
                if let (Mark::Finished { .. }, Some(entry)) =
                    (&mark, trail.entries.get_mut(&ordinal))
                {
                    entry.life = self.life;
                }
                let failed = match &mark {
                    Mark::Began { number, .. } => {
                        self.last_number = self.last_number.max(*number);
                        None
                    }
                    Mark::Failed | Mark::Reopened => trail.entries.get(&ordinal),
                    _ => None,
                };
                self.fixable.extend(failed.map(|entry| entry.identity.clone()));
                trail.add(ordinal, mark, self.position);
            }
        }
    }

    /// While a command of an `always` may still be running, no host goes back: the next life first
    /// lets the hosts finish as they had begun.
    fn is_cleaning_up(&self) -> bool {
        self.trails.values().any(Trail::is_cleaning_up)
    }

    fn rewind(&mut self, blocks: Option<Blocks>) {
        self.life += 1;
        if self.is_cleaning_up() {
            return;
        }
        let plan = |(host, trail): (&String, &Trail)| {
            let block = match blocks {
                None => self.block_to_restart(host),
                Some(Blocks::Restart) => trail.unwound(),
                Some(Blocks::Continue) => None,
            }?;
            Some((host.clone(), (block, self.untouched(host, block))))
        };
        let restarts: HashMap<_, _> = self.trails.iter().filter_map(plan).collect();
        for (host, trail) in &mut self.trails {
            let cause = trail.unwound().and_then(|it| trail.entries.get(&it.cause));
            let failed = cause.filter(|entry| entry.went_wrong());
            self.fixable.extend(failed.map(|entry| entry.identity.clone()));
            if let Some((block, untouched)) = restarts.get(host) {
                let (life, position) = (self.life, self.position);
                trail.restart(*block, untouched, Restart { life, position, ..Restart::default() });
            } else {
                trail.rewind(blocks == Some(Blocks::Continue));
            }
        }
    }
}
