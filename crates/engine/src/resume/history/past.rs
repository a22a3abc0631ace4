//! Reads a journal's notes, and moves each failed host back to where it has to go on.

use std::collections::{HashMap, HashSet};

use refit_value::Value;
use refit_value::source::Diagnostic;

use super::host::HostHistory;
use super::rollbacks::Rollbacks;
use super::task::TaskHistory;
use crate::resume::choices::Blocks;
use crate::resume::format::{
    Edit, Identity, Inputs, JobProgress, Note, RevisionReader, Rewrite, StepNote, TaskNote,
};

/// All that a run did before it is resumed.
#[derive(Default)]
pub struct Past {
    pub(crate) hosts: HashMap<String, HostHistory>,
    /// The tasks that have failed. The user may edit them, even if other hosts have finished them.
    pub(crate) fixable: HashSet<Identity>,
    /// By play, the answers to its prompts and the order of its hosts.
    pub(crate) answers: HashMap<String, Value>,
    pub(crate) play_hosts: HashMap<String, Vec<String>>,
    pub(crate) rewrites: HashSet<Rewrite>,
    /// How far the jobs in the background had got, by their ids.
    pub(crate) jobs: HashMap<String, JobProgress>,
    /// The invocations that changed the jump host, and were killed before they could list their
    /// rewrites.
    pub(crate) killed_during_local_work: HashSet<usize>,
    /// How often the run has been resumed.
    pub(crate) invocation: usize,
    /// How many notes have been read.
    position: u64,
    revisions: RevisionReader,
    /// The hosts that have failed in any invocation.
    pub(crate) failed_once: HashSet<String>,
    /// The highest number that a task has had in the events.
    pub last_number: u64,
    /// Whether a module kept state in memory, so that the run cannot go on from the middle.
    pub held_state: bool,
}

impl Past {
    /// Fails if resuming needs a decision about blocks that `blocks` does not give.
    pub fn of(notes: Vec<Note>, blocks: Option<Blocks>) -> Result<Self, Diagnostic> {
        let mut past = Self::default();
        notes.into_iter().for_each(|note| past.add(note));
        if !past.held_state && !past.is_cleaning_up() {
            Rollbacks { hosts: &past.hosts }.check(blocks)?;
        }
        past.add(Note::resumed(blocks));
        Ok(past)
    }

    pub fn finished_tasks(&self) -> usize {
        let tasks = self.hosts.values().flat_map(|host| host.tasks.values());
        tasks.filter(|task| task.ending.is_some()).count()
    }

    pub fn has_host(&self, name: &str) -> bool {
        self.hosts.contains_key(name)
    }

    /// Leaves out the edits of forgotten tasks, such as those of a `rescue` whose block starts
    /// again.
    pub(crate) fn edits(&self) -> Vec<Edit> {
        let tasks = self.hosts.values().flat_map(|host| {
            host.tasks.values().chain(host.retries.values().map(|(_, task)| task))
        });
        let steps = tasks.flat_map(|task| task.steps.values());
        steps.flat_map(|step| step.edits.iter().copied()).collect()
    }

    /// Copies a `run_once` task's result from whichever host has it to `heir`. Returns whether any
    /// has.
    pub(crate) fn inherit(&mut self, heir: &str, ordinal: u64, identity: &Identity) -> bool {
        let forgotten = self.hosts.values().filter_map(|host| host.forgotten.get(&ordinal));
        let kept = self.hosts.values().filter_map(|host| host.tasks.get(&ordinal));
        let finished = forgotten.chain(kept).filter(|task| task.ending.is_some());
        // Later batches have the same task under the same ordinal, so the earliest is taken.
        let found = finished.filter(|task| task.identity.is_same_task(identity));
        let found = found.min_by_key(|task| task.number).cloned();
        let Some((host, task)) = self.hosts.get_mut(heir).zip(found) else { return false };
        host.tasks.insert(ordinal, TaskHistory { inputs: Inputs::default(), ..task });
        true
    }

    fn add(&mut self, note: Note) {
        self.position += 1;
        match note {
            Note::Resumed => self.rewind(None),
            Note::ResumedRestartingBlocks => self.rewind(Some(Blocks::Restart)),
            Note::ResumedContinuingBlocks => self.rewind(Some(Blocks::Continue)),
            Note::HeldState => self.held_state = true,
            Note::Answers { play, answers } => _ = self.answers.insert(play, answers.0),
            Note::Hosts { play, hosts } => _ = self.play_hosts.insert(play, hosts),
            Note::Job { jid, progress } => _ = self.jobs.insert(jid, progress),
            Note::ChangingJumpHost => _ = self.killed_during_local_work.insert(self.invocation),
            Note::Rewrites(rewrites) => {
                self.killed_during_local_work.remove(&self.invocation);
                self.rewrites.extend(rewrites);
            }
            Note::Task { host, ordinal, mut note } => {
                if let TaskNote::Step(_, StepNote::EndedWithChanges { report, changes, .. }) =
                    &mut note
                {
                    report.add_changes(&host, std::mem::take(changes), &mut self.revisions);
                }
                if matches!(note, TaskNote::Failed | TaskNote::FailedWithOthers) {
                    self.failed_once.insert(host.clone());
                }
                let host = self.hosts.entry(host).or_default();
                match &note {
                    TaskNote::Began { number, .. } => {
                        self.last_number = self.last_number.max(*number)
                    }
                    TaskNote::Failed | TaskNote::FailedWhenRedone => {
                        self.fixable
                            .extend(host.tasks.get(&ordinal).map(|task| task.identity.clone()));
                    }
                    _ => {}
                }
                host.add(ordinal, note, self.position, self.invocation);
            }
        }
    }

    /// While a command of an `always` may still be running, no host goes back. The resume first
    /// lets the hosts finish failing, and the next one goes back.
    fn is_cleaning_up(&self) -> bool {
        self.hosts.values().any(HostHistory::is_cleaning_up)
    }

    /// What a resume does before its first task.
    fn rewind(&mut self, blocks: Option<Blocks>) {
        self.invocation += 1;
        if self.is_cleaning_up() {
            return;
        }
        let rollbacks = Rollbacks { hosts: &self.hosts };
        let plan =
            |(name, block): (&str, _)| (name.to_owned(), (block, rollbacks.untouched(name, block)));
        let restarts: HashMap<_, _> = rollbacks.restarts(blocks).into_iter().map(plan).collect();
        for (name, host) in &mut self.hosts {
            let cause = host.failed_block().and_then(|block| host.tasks.get(&block.cause));
            let failed = cause.filter(|task| task.went_wrong());
            self.fixable.extend(failed.map(|task| task.identity.clone()));
            match restarts.get(name) {
                Some((block, untouched)) => host.restart(*block, untouched, self.invocation),
                None => host.rewind(blocks == Some(Blocks::Continue)),
            }
            let retries = host.retries.values_mut().map(|(_, task)| task);
            for task in host.tasks.values_mut().chain(retries) {
                task.reopen_jobs(|jid| self.jobs.get(jid) != Some(&JobProgress::Ended));
            }
        }
    }
}
