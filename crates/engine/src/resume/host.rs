//! Follows one host through one batch: its current task, the blocks that it is in, its failures and
//! its notifications.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use refit_playbook::Task;
use refit_value::Text;
use refit_value::source::Diagnostic;

use super::first_results::FirstResults;
use super::format::{Note, TaskNote};
use super::history::{HostHistory, Restart};
use super::journal::Journal;

pub struct HostJournal {
    journal: Arc<Journal>,
    pub(super) name: Text,
    /// It counts on from one batch and play to the next.
    ordinal: Arc<AtomicU64>,
    state: Mutex<State>,
    pub(super) first_results: Mutex<FirstResults>,
}

#[derive(Default)]
struct State {
    /// The blocks with a `rescue` or an `always` that the host is in, from the outermost.
    blocks: Vec<OpenBlock>,
    /// The body of a block has failed since the host entered the outermost one.
    has_failed_in_block: bool,
    last_failure: Option<Failure>,
    /// Where the host's latest result came from.
    last_result: Origin,
    /// For each name that the host has notified, the latest invocation in which it did, by any task
    /// and by one that does more than compute.
    notified: HashMap<String, usize>,
    notified_by_work: HashMap<String, usize>,
}

struct OpenBlock {
    /// The ordinal of its first task.
    start: u64,
    is_in_body: bool,
    body_failure: Option<Failure>,
    /// The journal has been told that its `rescue` or `always` began after that failure.
    is_failure_noted: bool,
    restart: Restart,
}

#[derive(Clone, Copy)]
struct Failure {
    ordinal: u64,
    by: FailedBy,
    /// The task's module does nothing but fail.
    is_deliberate: bool,
}

/// Why a host failed at a task.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FailedBy {
    /// The task's result is a failure. The journal has recorded that together with the result.
    Result,
    /// The file or role that the task includes could not be loaded.
    Include,
    /// Another host failed, under `any_errors_fatal`, `run_once` or `max_fail_percentage`.
    OtherHost,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    pub invocation: usize,
    pub only_computes: bool,
}

/// What the flow reports and asks.
impl HostJournal {
    pub fn new(journal: &Arc<Journal>, name: &Text) -> Self {
        let ordinal = Arc::clone(journal.counters.ordinals.lock().entry(name.clone()).or_default());
        Self {
            journal: Arc::clone(journal),
            name: name.clone(),
            ordinal,
            state: Mutex::default(),
            first_results: Mutex::default(),
        }
    }

    /// Whether the host had got past its current task before the run was resumed.
    pub fn is_replaying(&self) -> bool {
        self.history(|history| history.is_beyond(self.ordinal())).unwrap_or(false)
    }

    /// Whether `task` is what the host ran next before the run was resumed. `None` if it did not
    /// get that far. Decisions that cannot be repeated, such as the answers to `--step`, follow
    /// this.
    pub fn ran_next(&self, task: &Task) -> Option<bool> {
        let next = self.ordinal() + 1;
        self.history(|history| Some(history.tasks.get(&next)?.identity.label == task.label()))?
    }

    /// Whether, before the run was resumed, another host's failure at the current task sent this
    /// host to the `rescue`.
    pub fn was_rescued_with_others(&self) -> bool {
        self.history(|history| history.rescued_with_others.contains(&self.ordinal()))
            .unwrap_or(false)
    }

    /// The host's latest result has notified `name`.
    pub fn notified(&self, name: &str) {
        let state = &mut *self.state.lock();
        state.blocks.iter_mut().for_each(|block| _ = block.restart.notified.remove(name));
        let Origin { invocation, only_computes } = state.last_result;
        if invocation > 0 {
            raise(&mut state.notified, name, invocation);
            if !only_computes {
                raise(&mut state.notified_by_work, name, invocation);
            }
        }
    }

    /// The host has failed at `task`. `has_rescue` says that a `rescue` will take it on.
    pub fn failed(&self, task: &Task, by: FailedBy, has_rescue: bool) -> Result<(), Diagnostic> {
        let is_deliberate = refit_module::traits_of(&task.action).only_fails;
        let failure = Failure { ordinal: self.ordinal(), by, is_deliberate };
        self.state.lock().last_failure = Some(failure);
        if by == FailedBy::Result { Ok(()) } else { self.note_failure(failure, has_rescue) }
    }

    /// `meta: clear_host_errors`.
    pub fn errors_cleared(&self) -> Result<(), Diagnostic> {
        self.note(0, TaskNote::Cleared)
    }

    /// Only blocks with a `rescue` or an `always` are reported, because only those can undo work.
    pub fn enter_block(&self) {
        let start = self.ordinal() + 1;
        let restart = self.history(|history| history.restarts.remove(&start)).flatten();
        self.state.lock().blocks.push(OpenBlock {
            start,
            is_in_body: true,
            body_failure: None,
            is_failure_noted: false,
            restart: restart.unwrap_or_default(),
        });
    }

    /// Returns the names that the block had notified before it was started again, and has not
    /// notified this time. Its changes were still in place, so the flow has to notify them.
    pub fn end_block_body(&self, has_failed: bool) -> BTreeSet<String> {
        let state = &mut *self.state.lock();
        let Some(block) = state.blocks.last_mut() else { return BTreeSet::new() };
        block.is_in_body = false;
        if has_failed {
            block.body_failure = state.last_failure;
            state.has_failed_in_block = true;
        }
        let names = std::mem::take(&mut block.restart.notified);
        names.iter().for_each(|name| raise(&mut state.notified, name, block.restart.invocation));
        names
    }

    pub fn rescue_succeeded(&self) -> Result<(), Diagnostic> {
        self.note(self.ordinal(), TaskNote::Rescued)
    }

    /// A `rescue` that fails on purpose only passes the block's failure on. The task to retry is
    /// then the one that failed in the body. `has_rescue` is about the blocks around this one.
    pub fn rescue_failed(&self, has_rescue: bool) -> Result<(), Diagnostic> {
        let mut state = self.state.lock();
        if !state.last_failure.is_some_and(|failure| failure.is_deliberate) {
            return Ok(());
        }
        let cause = state.blocks.last().and_then(|block| block.body_failure);
        let cause = cause.map(|cause| Failure { is_deliberate: true, ..cause });
        state.last_failure = cause;
        drop(state);
        cause.map_or(Ok(()), |cause| self.note_failure(cause, has_rescue))
    }

    /// `has_failed` says that the host leaves the block failed or unreachable.
    pub fn leave_block(&self, has_failed: bool) -> Result<(), Diagnostic> {
        let mut state = self.state.lock();
        let Some(OpenBlock { start, restart, .. }) = state.blocks.pop() else { return Ok(()) };
        let has_recovered = state.has_failed_in_block && !has_failed;
        state.has_failed_in_block &= !state.blocks.is_empty();
        drop(state);
        if restart.invocation > 0 {
            self.history(|history| history.drop_retries_of_block(start));
        }
        if has_recovered { self.note(start, TaskNote::Recovered) } else { Ok(()) }
    }

    /// A `run_once` task has several runners if some hosts have started its block again. The result
    /// of such a runner goes only to the hosts that started again with it, or later.
    pub fn shares_result_with(&self, other: &Self) -> bool {
        other.restarted_in() >= self.restarted_in()
    }
}

/// What the rest of the journal uses.
impl HostJournal {
    pub(super) fn ordinal(&self) -> u64 {
        self.ordinal.load(Ordering::Relaxed)
    }

    /// Moves on to the next task. If that is the first of a `rescue` or an `always` after a
    /// failure, this notes it. Returns false if the block has to start again, which takes another
    /// resume.
    pub(super) fn begin_task(&self) -> Result<bool, Diagnostic> {
        let ordinal = self.ordinal.fetch_add(1, Ordering::Relaxed) + 1;
        let mut can_go_on = true;
        for block in &mut self.state.lock().blocks {
            if let Some(cause) =
                block.body_failure.filter(|_| !block.is_failure_noted && !self.is_replaying())
            {
                block.is_failure_noted = true;
                self.write(block.start, TaskNote::BlockFailed { cause: cause.ordinal })?;
            }
            // The journals of release 0991795 have no notes about blocks. This task had failed and
            // others had followed it, and only now is it clear that those were its block's.
            if block.is_in_body && self.history(|it| it.is_unexplained(ordinal)) == Some(true) {
                self.write(block.start, TaskNote::BlockFailed { cause: ordinal })?;
                can_go_on = false;
            }
        }
        Ok(can_go_on)
    }

    pub(super) fn got_result(&self, origin: Origin) {
        self.state.lock().last_result = origin;
    }

    pub(super) fn is_in_block(&self) -> bool {
        !self.state.lock().blocks.is_empty()
    }

    /// The latest invocation that started one of the host's current blocks again, or zero.
    pub(super) fn restarted_in(&self) -> usize {
        self.state.lock().blocks.iter().map(|block| block.restart.invocation).max().unwrap_or(0)
    }

    /// Whether the host has notified any of `names` in an invocation after `since`.
    ///
    /// With `by_work`, tasks that only compute do not count. A resume evaluates those again without
    /// asking, which must not repeat a handler that the host has already run.
    pub(super) fn has_notified_since(&self, names: &[String], since: usize, by_work: bool) -> bool {
        let state = self.state.lock();
        let notified = if by_work { &state.notified_by_work } else { &state.notified };
        names.iter().filter_map(|name| notified.get(name)).any(|invocation| *invocation > since)
    }

    /// `None` if the host did nothing before the run was resumed.
    pub(super) fn history<R>(&self, look: impl FnOnce(&mut HostHistory) -> R) -> Option<R> {
        self.journal.past.lock().hosts.get_mut(self.name.as_str()).map(look)
    }

    /// Writes the note, unless the host is only replaying what the journal has already.
    pub(super) fn note(&self, ordinal: u64, note: TaskNote) -> Result<(), Diagnostic> {
        if self.is_replaying() { Ok(()) } else { self.write(ordinal, note) }
    }

    fn write(&self, ordinal: u64, note: TaskNote) -> Result<(), Diagnostic> {
        self.journal.write(vec![Note::Task { host: self.name.to_string(), ordinal, note }])
    }

    fn note_failure(&self, failure: Failure, has_rescue: bool) -> Result<(), Diagnostic> {
        let note = match (failure.by, has_rescue) {
            (FailedBy::OtherHost, true) => TaskNote::RescuedWithOthers,
            (FailedBy::OtherHost, false) => TaskNote::FailedWithOthers,
            (_, true) => return Ok(()),
            (_, false) => TaskNote::Failed,
        };
        self.note(failure.ordinal, note)
    }
}

fn raise(latest: &mut HashMap<String, usize>, name: &str, invocation: usize) {
    let known = latest.entry(name.to_owned()).or_default();
    *known = invocation.max(*known);
}
