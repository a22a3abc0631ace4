//! What the journal has about one host, and where that host goes back to after a failure.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::task::TaskHistory;
use crate::resume::format::{Identity, TaskNote};

/// The maps are by ordinal, unless they say otherwise.
#[derive(Default)]
pub struct HostHistory {
    /// A `run_once` task leaves a gap for all hosts but the one that ran it.
    pub tasks: BTreeMap<u64, TaskHistory>,
    /// The tasks to run again, by their number in the events, each with its old ordinal. They are
    /// kept apart because the user's fix may put other tasks before them.
    pub retries: BTreeMap<u64, (u64, TaskHistory)>,
    /// Finished tasks that the host went back over. If one was `run_once`, other hosts need its
    /// result.
    pub forgotten: BTreeMap<u64, TaskHistory>,
    /// The tasks that have [`TaskNote::RescuedWithOthers`].
    pub rescued_with_others: BTreeSet<u64>,
    /// For the gaps inside blocks: the host that ran the task, and the task's ordinal on that host.
    pub shared: BTreeMap<u64, (String, u64)>,
    /// The blocks that start again, by their first task.
    pub restarts: BTreeMap<u64, Restart>,
    /// The blocks whose `rescue` or `always` has begun, by their first task, each with the task
    /// that failed.
    failed_blocks: BTreeMap<u64, u64>,
    /// The failure that ended the host.
    failure: Option<FatalFailure>,
    /// Release 0991795 wrote no notes about blocks. This is a failure in such a journal that other
    /// tasks followed, which may have been a `rescue` or an `always`.
    unexplained: Option<FatalFailure>,
    /// The tasks after `unexplained` proved to be a `rescue` or an `always`, but only after the
    /// host had been moved back and they had been discarded.
    pub is_explained_late: bool,
    /// Each `rescue` that succeeded, by the task whose failure led there.
    pub rescues: BTreeMap<u64, Rescue>,
    /// The ordinal of the latest [`TaskNote::Rescued`].
    rescue_end: u64,
}

pub struct Rescue {
    /// The ordinal of its last task.
    pub end: u64,
    /// The user has said with `--blocks continue` that it undid nothing.
    pub is_accepted: bool,
}

/// A block that starts again.
#[derive(Clone, Default)]
pub struct Restart {
    /// The invocation that decided so.
    pub invocation: usize,
    /// What the block had notified. Where its changes are still in place, its tasks will not notify
    /// again.
    pub notified: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct FatalFailure {
    ordinal: u64,
    /// The task failed on another host, so this host does not retry it.
    by_other_host: bool,
}

/// The ordinals of a block's first task, and of the task in it that failed first.
#[derive(Clone, Copy)]
pub struct FailedBlock {
    pub start: u64,
    pub cause: u64,
}

impl FailedBlock {
    /// The tasks that ran before the `rescue` or `always`.
    pub fn body(self) -> RangeInclusive<u64> {
        self.start..=self.cause.max(self.start)
    }
}

impl HostHistory {
    /// Whether the host got further than this task.
    pub fn is_beyond(&self, ordinal: u64) -> bool {
        self.tasks.range(ordinal + 1..).next().is_some()
    }

    pub fn has_begun(&self, ordinal: u64) -> bool {
        self.tasks.contains_key(&ordinal) || self.retries.values().any(|(old, _)| *old == ordinal)
    }

    pub fn is_unexplained(&self, ordinal: u64) -> bool {
        self.unexplained.is_some_and(|failure| failure.ordinal == ordinal)
    }

    /// Finds the task to retry by its identity. One that was edited is found by its place and
    /// label.
    pub fn take_retry(&mut self, ordinal: u64, identity: &Identity) -> Option<TaskHistory> {
        let is_it = |(old, task): &(u64, TaskHistory)| {
            task.identity.is_same_task(identity)
                || (*old == ordinal && task.identity.label == identity.label)
        };
        let number = *self.retries.iter().find(|(_, retry)| is_it(retry))?.0;
        self.retries.remove(&number).map(|(_, task)| task)
    }

    /// A block that started again may skip some of its tasks. A later task must not be taken for
    /// one of them.
    pub fn drop_retries_of_block(&mut self, start: u64) {
        self.retries.retain(|_, (_, task)| task.restarted_block != Some(start));
    }

    /// `position` counts the notes of all hosts.
    pub fn add(&mut self, ordinal: u64, note: TaskNote, position: u64, invocation: usize) {
        match note {
            TaskNote::Began { identity, number, inputs, retries } => {
                let retried = retries.and_then(|number| self.retries.remove(&number));
                let task = TaskHistory {
                    identity,
                    number,
                    inputs,
                    position,
                    began_in: invocation,
                    restarted_block: None,
                    ..retried.map(|(_, task)| task).unwrap_or_default()
                };
                self.tasks.insert(ordinal, task);
                self.unexplained.take_if(|failure| failure.ordinal <= ordinal);
            }
            TaskNote::Failed | TaskNote::FailedWithOthers => {
                let by_other_host = matches!(note, TaskNote::FailedWithOthers);
                let failure = FatalFailure { ordinal, by_other_host };
                self.failure = self.failure.into_iter().chain([failure]).min();
            }
            TaskNote::RescuedWithOthers => _ = self.rescued_with_others.insert(ordinal),
            TaskNote::Cleared => {
                if self.failure.take().is_some() {
                    self.failed_blocks.clear();
                }
            }
            TaskNote::BlockFailed { cause } => {
                self.failed_blocks.entry(ordinal).or_insert(cause);
                let explained = self.unexplained.take_if(|failure| failure.ordinal == cause);
                self.is_explained_late |= explained.is_some();
                self.failure = self.failure.or(explained);
            }
            TaskNote::Rescued => self.rescue_end = ordinal,
            TaskNote::Recovered => self.recover(ordinal),
            TaskNote::Shared { host, ordinal: there } => {
                _ = self.shared.insert(ordinal, (host, there))
            }
            note => {
                if let Some(task) = self.tasks.get_mut(&ordinal) {
                    task.add(note, invocation);
                }
            }
        }
    }

    fn recover(&mut self, start: u64) {
        let Some(cause) = self.failed_blocks.split_off(&start).into_values().min() else { return };
        // Without a `Rescued` note, all that ran after the failure counts as the `rescue`.
        let last = self.tasks.keys().next_back().max(self.shared.keys().next_back()).copied();
        let end = [Some(self.rescue_end), last].into_iter().flatten().find(|end| *end > cause);
        if let Some(end) = end {
            self.rescues.entry(cause).or_insert(Rescue { end, is_accepted: false });
        }
    }

    /// The position of the task that ended the host, if that task really failed on this host.
    pub fn failed_at(&self) -> Option<u64> {
        let failure = self.failure.filter(|failure| !failure.by_other_host)?;
        let task = self.tasks.get(&failure.ordinal)?;
        (!task.was_cut_off()).then_some(task.position)
    }

    /// Whether a command may still be running in an `always` that followed the host's failure.
    pub fn is_cleaning_up(&self) -> bool {
        self.failure.is_some_and(|FatalFailure { ordinal, .. }| {
            let mut later = self.tasks.range(ordinal + 1..).map(|(_, task)| task);
            later.any(|task| task.ending.is_none() && task.awaits_command())
        })
    }

    /// For a host that failed, the outermost block whose `rescue` or `always` had run.
    pub fn failed_block(&self) -> Option<FailedBlock> {
        let lost_at = self.failure?.ordinal;
        let blocks = self.failed_blocks.range(..=lost_at);
        let (start, cause) = (*blocks.clone().next()?.0, *blocks.clone().map(|it| it.1).min()?);
        // A `rescue` that was only cut off has not failed. It goes on where it stopped.
        let was_cut_off = blocks.clone().all(|(_, cause)| *cause < lost_at)
            && self.tasks.get(&lost_at).is_some_and(TaskHistory::was_cut_off);
        (!was_cut_off).then_some(FailedBlock { start, cause })
    }

    /// Takes a failed host back to the task that failed. In a block that is the first failure,
    /// unless the user has said that `nothing_was_undone`.
    pub fn rewind(&mut self, nothing_was_undone: bool) {
        self.rescues.values_mut().for_each(|rescue| rescue.is_accepted |= nothing_was_undone);
        let cause = self.failed_block().filter(|_| !nothing_was_undone).map(|block| block.cause);
        let Some(mut failure) = self.failure.take() else { return };
        if let Some(ordinal) = cause.filter(|cause| *cause < failure.ordinal) {
            let by_other_host = self.rescued_with_others.contains(&ordinal);
            failure = FatalFailure { ordinal, by_other_host };
        }
        let FatalFailure { ordinal, by_other_host } = failure;
        let is_unexplained = self.is_beyond(ordinal) && self.failed_blocks.is_empty();
        self.unexplained = Some(failure).filter(|_| is_unexplained && !nothing_was_undone);
        self.forget_from(ordinal + 1);
        self.rescued_with_others.remove(&ordinal);
        self.failed_blocks.retain(|_, cause| *cause < ordinal);
        if !by_other_host && let Some(mut task) = self.tasks.remove(&ordinal) {
            task.reopen();
            self.retries.insert(task.number, (ordinal, task));
        }
    }

    /// Takes a failed host back to the start of its block. `untouched` are the tasks whose work is
    /// surely still in place.
    pub fn restart(&mut self, block: FailedBlock, untouched: &BTreeSet<u64>, invocation: usize) {
        let earlier = self.restarts.split_off(&block.start).into_values();
        let mut notified: BTreeSet<_> = earlier.flat_map(|restart| restart.notified).collect();
        for (ordinal, task) in self.tasks.range(block.body()) {
            notified.extend(task.notified().cloned());
            let again = task.restarted(block.start, invocation, untouched.contains(ordinal));
            self.retries.insert(task.number, (*ordinal, again));
        }
        self.forget_from(block.start);
        self.failed_blocks.clear();
        self.failure = None;
        self.restarts.insert(block.start, Restart { invocation, notified });
    }

    fn forget_from(&mut self, first: u64) {
        (self.is_explained_late, self.rescue_end) = (false, 0);
        self.rescues.retain(|_, rescue| rescue.end < first);
        for (ordinal, task) in self.tasks.split_off(&first) {
            if task.ending.is_some() {
                self.forgotten.entry(ordinal).or_insert(task);
            }
        }
        self.rescued_with_others.retain(|ordinal| *ordinal < first);
        self.shared.retain(|ordinal, _| *ordinal < first);
    }
}
