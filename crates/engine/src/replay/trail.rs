//! One host's tasks, and where it goes back to after a failure.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::entry::Entry;
use super::note::Mark;

#[derive(Default)]
pub struct Trail {
    /// By ordinal. A `run_once` task leaves a gap for all hosts but one.
    pub entries: BTreeMap<u64, Entry>,
    /// Tasks to do again, by number. They are apart because a fix may put other tasks before them.
    pub reopened: BTreeMap<u64, (u64, Entry)>,
    /// Finished tasks that a failure took back. Other hosts may have gone on from their results.
    pub forgotten: BTreeMap<u64, Entry>,
    /// The ordinals that have [`Mark::Diverted`].
    pub diversions: BTreeSet<u64>,
    /// For the gaps inside blocks: the host that ran the task, and its ordinal there.
    pub shared: BTreeMap<u64, (String, u64)>,
    /// The blocks that start again, by the ordinal of their first task.
    pub restarts: BTreeMap<u64, Restart>,
    /// Likewise those whose `rescue` or `always` has begun, each with the failure that led there.
    unwinding: BTreeMap<u64, u64>,
    downfall: Option<Downfall>,
    /// A failure that tasks followed, in a journal that does not say whether they were a block's.
    unexplained: Option<Downfall>,
    /// They have turned out to be a block's, after they were forgotten.
    pub is_explained_late: bool,
    /// Each `rescue` that succeeded, by the ordinal of the failure that led there.
    pub rescues: BTreeMap<u64, Rescue>,
    /// The ordinal of the latest [`Mark::Rescued`].
    rescue_end: u64,
}

pub struct Rescue {
    /// The ordinal of its last task.
    pub end: u64,
    /// The user has said that it undid nothing.
    pub is_accepted: bool,
}

#[derive(Clone, Default)]
pub struct Restart {
    /// The life of the run in which it was decided.
    pub life: usize,
    /// Where that life began among the notes.
    pub position: u64,
    /// What the block had notified. Its changes may still be there, and then do not notify again.
    pub notified: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Downfall {
    ordinal: u64,
    is_innocent: bool,
}

/// The ordinals of a block's first task, and of the one that failed first.
#[derive(Clone, Copy)]
pub struct Unwound {
    pub start: u64,
    pub cause: u64,
}

impl Unwound {
    /// The tasks that ran before the `rescue` or `always`.
    pub fn body(self) -> RangeInclusive<u64> {
        self.start..=self.cause.max(self.start)
    }
}

impl Trail {
    /// Whether the host has got further than its `ordinal`th task.
    pub fn is_beyond(&self, ordinal: u64) -> bool {
        self.entries.range(ordinal + 1..).next().is_some()
    }

    pub fn is_unexplained(&self, ordinal: u64) -> bool {
        self.unexplained.is_some_and(|downfall| downfall.ordinal == ordinal)
    }

    pub fn add(&mut self, ordinal: u64, mark: Mark, position: u64) {
        match mark {
            Mark::Began { identity, number, inputs, adopts } => {
                let adopted = adopts.and_then(|number| self.reopened.remove(&number));
                let entry = adopted.map(|(_, entry)| entry).unwrap_or_default();
                self.entries.insert(ordinal, entry.begin(identity, number, inputs, position));
                self.unexplained.take_if(|downfall| downfall.ordinal <= ordinal);
            }
            Mark::Failed | Mark::Dragged => {
                let downfall = Downfall { ordinal, is_innocent: matches!(mark, Mark::Dragged) };
                self.downfall = self.downfall.into_iter().chain([downfall]).min();
            }
            Mark::Diverted => _ = self.diversions.insert(ordinal),
            Mark::Cleared => {
                if self.downfall.take().is_some() {
                    self.unwinding.clear();
                }
            }
            Mark::Unwinding { cause } => {
                self.unwinding.entry(ordinal).or_insert(cause);
                let explained = self.unexplained.take_if(|downfall| downfall.ordinal == cause);
                self.is_explained_late |= explained.is_some();
                self.downfall = self.downfall.or(explained);
            }
            Mark::Rescued => self.rescue_end = ordinal,
            Mark::Recovered => self.recover(ordinal),
            Mark::Shared { host, ordinal: there } => _ = self.shared.insert(ordinal, (host, there)),
            mark => {
                if let Some(entry) = self.entries.get_mut(&ordinal) {
                    entry.add(mark);
                }
            }
        }
    }

    fn recover(&mut self, start: u64) {
        let Some(cause) = self.unwinding.split_off(&start).into_values().min() else { return };
        // An older journal does not say where the `rescue` ends and the `always` begins.
        let last = self.entries.keys().next_back().max(self.shared.keys().next_back()).copied();
        let end = [Some(self.rescue_end), last].into_iter().flatten().find(|end| *end > cause);
        if let Some(end) = end {
            self.rescues.entry(cause).or_insert(Rescue { end, is_accepted: false });
        }
    }

    /// The position of the task that ended the host, unless that was only cut off.
    pub fn failed_at(&self) -> Option<u64> {
        let downfall = self.downfall.filter(|downfall| !downfall.is_innocent)?;
        let entry = self.entries.get(&downfall.ordinal)?;
        (!entry.was_cut_off()).then_some(entry.position)
    }

    pub fn is_cleaning_up(&self) -> bool {
        self.downfall.is_some_and(|Downfall { ordinal, .. }| {
            let mut later = self.entries.range(ordinal + 1..).map(|(_, entry)| entry);
            later.any(|entry| entry.ending.is_none() && entry.awaits_command())
        })
    }

    /// The outermost block whose `rescue` or `always` ran before the host was lost.
    pub fn unwound(&self) -> Option<Unwound> {
        let lost_at = self.downfall?.ordinal;
        let blocks = self.unwinding.range(..=lost_at);
        let (start, cause) = (*blocks.clone().next()?.0, *blocks.clone().map(|it| it.1).min()?);
        // A `rescue` that was cut off has not failed, and is still to be finished.
        let was_cut_off = blocks.clone().all(|(_, cause)| *cause < lost_at)
            && self.entries.get(&lost_at).is_some_and(Entry::was_cut_off);
        (!was_cut_off).then_some(Unwound { start, cause })
    }

    /// Takes a lost host back to its failure. In a block, that is the first one, unless the user
    /// has said that nothing was undone.
    pub fn rewind(&mut self, is_vouched_for: bool) {
        self.rescues.values_mut().for_each(|rescue| rescue.is_accepted |= is_vouched_for);
        let cause = self.unwound().filter(|_| !is_vouched_for).map(|block| block.cause);
        let Some(mut downfall) = self.downfall.take() else { return };
        if let Some(ordinal) = cause.filter(|cause| *cause < downfall.ordinal) {
            downfall = Downfall { ordinal, is_innocent: self.diversions.contains(&ordinal) };
        }
        let Downfall { ordinal, is_innocent } = downfall;
        let is_unexplained = self.is_beyond(ordinal) && self.unwinding.is_empty();
        self.unexplained = Some(downfall).filter(|_| is_unexplained && !is_vouched_for);
        self.forget_from(ordinal + 1);
        self.diversions.remove(&ordinal);
        self.unwinding.retain(|_, cause| *cause < ordinal);
        if !is_innocent && let Some(mut entry) = self.entries.remove(&ordinal) {
            entry.reopen();
            self.reopened.insert(entry.number, (ordinal, entry));
        }
    }

    /// Takes a lost host back to the start of its block.
    pub fn restart(&mut self, block: Unwound, untouched: &BTreeSet<u64>, mut restart: Restart) {
        let earlier = self.restarts.split_off(&block.start).into_values();
        restart.notified.extend(earlier.flat_map(|restart| restart.notified));
        for (ordinal, entry) in self.entries.range(block.body()) {
            restart.notified.extend(entry.notified().cloned());
            let again = entry.restarted(block.start, restart.life, untouched.contains(ordinal));
            self.reopened.insert(entry.number, (*ordinal, again));
        }
        self.forget_from(block.start);
        self.unwinding.clear();
        self.downfall = None;
        self.restarts.insert(block.start, restart);
    }

    fn forget_from(&mut self, first: u64) {
        (self.is_explained_late, self.rescue_end) = (false, 0);
        self.rescues.retain(|_, rescue| rescue.end < first);
        for (ordinal, entry) in self.entries.split_off(&first) {
            if entry.ending.is_some() {
                self.forgotten.entry(ordinal).or_insert(entry);
            }
        }
        self.diversions.retain(|ordinal| *ordinal < first);
        self.shared.retain(|ordinal, _| *ordinal < first);
    }
}
