//! What the notes of a run's earlier lives add up to.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::entry::Entry;
use super::identity::Identity;
use super::note::{Mark, Note};
use crate::value::Value;

#[derive(Default)]
pub struct Past {
    pub(super) trails: HashMap<String, Trail>,
    /// The tasks that have ended a host. They may be edited, although other hosts have finished them.
    pub(super) fixable: HashSet<Identity>,
    pub(super) answers: HashMap<String, Value>,
    pub(super) hosts: HashMap<String, Vec<String>>,
    /// The highest number that a task has had.
    pub last_number: u64,
    /// Whether a module kept something in memory, so that the run cannot go on from the middle.
    pub held_state: bool,
}

/// One host's tasks.
#[derive(Default)]
pub struct Trail {
    /// By ordinal. A `run_once` task leaves a gap for all hosts but one.
    pub entries: BTreeMap<u64, Entry>,
    /// Failed tasks, by number. They are apart because a fix may put other tasks before them.
    pub reopened: BTreeMap<u64, (u64, Entry)>,
    /// The ordinals that have [`Mark::Diverted`].
    pub diversions: BTreeSet<u64>,
    downfall: Option<Downfall>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Downfall {
    ordinal: u64,
    is_innocent: bool,
}

impl Past {
    /// The state in which a new life finds the run.
    pub fn of(notes: Vec<Note>) -> Self {
        let mut past = Self::default();
        notes.into_iter().chain([Note::Resumed]).for_each(|note| past.add(note));
        past
    }

    pub fn finished_tasks(&self) -> usize {
        let entries = self.trails.values().flat_map(|trail| trail.entries.values());
        entries.filter(|entry| entry.ending.is_some()).count()
    }

    pub fn has_host(&self, name: &str) -> bool {
        self.trails.contains_key(name)
    }

    fn add(&mut self, note: Note) {
        match note {
            Note::Resumed => self.rewind(),
            Note::HeldState => self.held_state = true,
            Note::Answers { play, answers } => _ = self.answers.insert(play, answers.0),
            Note::Hosts { play, hosts } => _ = self.hosts.insert(play, hosts),
            Note::Task { host, ordinal, mark } => {
                let trail = self.trails.entry(host).or_default();
                match (&mark, trail.entries.get(&ordinal)) {
                    (Mark::Began { number, .. }, _) => {
                        self.last_number = self.last_number.max(*number);
                    }
                    (Mark::Failed | Mark::Reopened, Some(entry)) => {
                        self.fixable.insert(entry.identity.clone());
                    }
                    _ => {}
                }
                trail.add(ordinal, mark);
            }
        }
    }

    /// Takes each lost host back to its failure. While a command of an `always` may still be
    /// running, that has to wait: the next life first lets the hosts finish as they had begun.
    fn rewind(&mut self) {
        if !self.trails.values().any(Trail::is_cleaning_up) {
            self.trails.values_mut().for_each(Trail::rewind);
        }
    }
}

impl Trail {
    /// Whether the host has got further than its `ordinal`th task.
    pub fn is_beyond(&self, ordinal: u64) -> bool {
        self.entries.range(ordinal + 1..).next().is_some()
    }

    fn add(&mut self, ordinal: u64, mark: Mark) {
        match mark {
            Mark::Began { identity, number, inputs, adopts } => {
                let adopted = adopts.and_then(|number| self.reopened.remove(&number));
                let entry = adopted.map(|(_, entry)| entry).unwrap_or_default();
                self.entries.insert(ordinal, entry.begin(identity, number, inputs));
            }
            Mark::Failed | Mark::Dragged => {
                let downfall = Downfall { ordinal, is_innocent: matches!(mark, Mark::Dragged) };
                self.downfall = self.downfall.into_iter().chain([downfall]).min();
            }
            Mark::Diverted => _ = self.diversions.insert(ordinal),
            Mark::Cleared => self.downfall = None,
            mark => {
                if let Some(entry) = self.entries.get_mut(&ordinal) {
                    entry.add(mark);
                }
            }
        }
    }

    fn is_cleaning_up(&self) -> bool {
        self.downfall.is_some_and(|Downfall { ordinal, .. }| {
            let mut later = self.entries.range(ordinal + 1..).map(|(_, entry)| entry);
            later.any(|entry| entry.ending.is_none() && entry.awaits_command())
        })
    }

    fn rewind(&mut self) {
        let Some(Downfall { ordinal, is_innocent }) = self.downfall.take() else { return };
        self.entries.retain(|place, _| *place <= ordinal);
        self.diversions.retain(|place| *place < ordinal);
        if !is_innocent && let Some(mut entry) = self.entries.remove(&ordinal) {
            entry.reopen();
            self.reopened.insert(entry.number, (ordinal, entry));
        }
    }
}
