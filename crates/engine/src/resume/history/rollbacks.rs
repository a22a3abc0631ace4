//! Works out what a `rescue` or an `always` may have undone, and whether a resume would redo it.
//!
//! Those sections often roll their block back. Going on from the task that failed would then skip
//! work that is no longer there, so the block starts again. That in turn is wrong if it repeats a
//! command, or if the rollback also undid work from outside the block. In those cases the resume is
//! refused until the user chooses with `--blocks`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;

use refit_value::source::Diagnostic;

use super::host::{FailedBlock, HostHistory};
use super::step::StepHistory;
use super::task::TaskHistory;
use crate::resume::choices::Blocks;
use crate::resume::listing::some_of;

pub struct Rollbacks<'a> {
    pub hosts: &'a HashMap<String, HostHistory>,
}

/// A task, and the host that ran it.
type RanOn<'a> = (&'a str, &'a TaskHistory);

/// A host, and the digest of a path on it.
type File<'a> = (&'a str, u64);

/// The work that the resume will not do again.
#[derive(Default)]
struct KeptWork<'a> {
    /// Its earliest task.
    first: Option<&'a TaskHistory>,
    files: HashSet<File<'a>>,
}

/// Tasks for a message, each with its hosts.
#[derive(Default)]
struct Listing<'a>(BTreeMap<(u64, &'a str), BTreeSet<&'a str>>);

impl Rollbacks<'_> {
    /// The block that each failed host starts again, if any.
    pub fn restarts(&self, blocks: Option<Blocks>) -> HashMap<&str, FailedBlock> {
        let block = |host: &str, history: &HostHistory| match blocks {
            None => self.block_to_restart(host, history),
            Some(Blocks::Restart) => history.failed_block(),
            Some(Blocks::Continue) => None,
        };
        let hosts = self.hosts.iter();
        hosts.filter_map(|(host, history)| Some((host.as_str(), block(host, history)?))).collect()
    }

    /// Without `--blocks`, a block starts again if its `rescue` or `always` changed anything. It
    /// also does if the failed task only computes, because on the same saved results that would
    /// fail again.
    fn block_to_restart(&self, host: &str, history: &HostHistory) -> Option<FailedBlock> {
        history.failed_block().filter(|block| {
            let cause = history.tasks.get(&block.cause);
            cause.is_some_and(|it| it.identity.only_computes && it.went_wrong())
                || self.after_failure(host, *block).iter().any(|(_, task)| task.may_have_changed())
        })
    }

    /// The ordinals of the block's tasks whose work its `rescue` and `always` cannot have undone.
    pub fn untouched(&self, host: &str, block: FailedBlock) -> BTreeSet<u64> {
        let Some((host, history)) = self.hosts.get_key_value(host) else { return BTreeSet::new() };
        let after_failure = self.after_failure(host, block);
        let changed: Option<HashSet<_>> = (after_failure.iter())
            .flat_map(|(host, task)| task.changes().map(move |step| step.file(host)))
            .collect();
        let Some(changed) = changed else { return BTreeSet::new() };
        let is_touched = |step: &StepHistory| match step.file(host) {
            Some(file) => changed.contains(&file),
            None => !changed.is_empty(),
        };
        let body = history.tasks.range(block.body());
        body.filter(|(_, task)| !task.steps.values().any(is_touched)).map(|it| *it.0).collect()
    }

    /// Fails if resuming needs a decision that `blocks` does not give.
    pub fn check(&self, blocks: Option<Blocks>) -> Result<(), Diagnostic> {
        if blocks == Some(Blocks::Continue) {
            return Ok(());
        }
        let restarts = self.restarts(blocks);
        let kept_work = self.kept_work(&restarts);
        self.check_rescues(&restarts, &kept_work)?;
        if blocks.is_some() {
            return Ok(());
        }
        let (mut repeats, mut undoing) = (Listing::default(), Listing::default());
        for (host, block) in restarts {
            for (ordinal, (_, task)) in self.tasks_for(host, block.body()) {
                if task.ran_command(ordinal == block.cause) {
                    repeats.add(host, task);
                }
            }
            self.undoing_beyond_block(host, block, &kept_work)
                .for_each(|task| undoing.add(host, task));
        }
        let repeats = repeats.under("the block has to start again, which repeats the commands of:");
        let undoing = undoing.under(
            "starting the block again may not bring back earlier work, if that was undone by:",
        );
        let help = if undoing.is_some() {
            "resume with `--from-start` to run everything again. If no work from outside the block \
             was undone, `--blocks restart` starts the block again, and if none at all was, \
             `--blocks continue` goes on from the task that failed"
        } else {
            "resume with `--blocks restart` to repeat them, or, if nothing of the block was undone, \
             with `--blocks continue` to go on from the task that failed"
        };
        let doubts: Vec<_> = repeats.into_iter().chain(undoing).collect();
        if doubts.is_empty() {
            return Ok(());
        }
        let doubts = doubts.join("\nand ");
        let message = format!("a block's `rescue` or `always` ran before the failure, so {doubts}");
        Err(Diagnostic::invalid(message).help(help))
    }

    /// Checks each `rescue` that succeeded before a later failure. Its block never starts again, so
    /// a rollback in it would not be made good.
    fn check_rescues(
        &self,
        restarts: &HashMap<&str, FailedBlock>,
        kept_work: &KeptWork<'_>,
    ) -> Result<(), Diagnostic> {
        let Some(failure) = self.hosts.values().filter_map(HostHistory::failed_at).max() else {
            return Ok(());
        };
        let mut undoing = Listing::default();
        for (host, history) in self.hosts {
            let redone = restarts.get(host.as_str()).map_or(u64::MAX, |block| block.start);
            for (cause, rescue) in history.rescues.range(..redone).filter(|it| !it.1.is_accepted) {
                let tasks = self.tasks_for(host, cause + 1..=rescue.end).into_values();
                let changes: Vec<_> =
                    tasks.map(|(_, task)| task).filter(|it| it.may_have_changed()).collect();
                if changes.first().is_some_and(|it| it.position < failure && kept_work.precedes(it))
                {
                    changes.into_iter().for_each(|task| undoing.add(host, task));
                }
            }
        }
        let heading = "a `rescue` succeeded before the failure, and resuming would not bring back \
                       earlier work, if that was undone by:";
        undoing.under(heading).map_or(Ok(()), |message| {
            Err(Diagnostic::invalid(message).help(
                "resume with `--from-start` to run everything again, or, if nothing was undone, \
                 with `--blocks continue` to go on from the task that failed",
            ))
        })
    }

    /// The tasks of a block's `rescue` and `always` that may have undone more than the block will
    /// redo.
    fn undoing_beyond_block<'a>(
        &'a self,
        host: &'a str,
        block: FailedBlock,
        kept_work: &'a KeptWork<'a>,
    ) -> impl Iterator<Item = &'a TaskHistory> {
        let (mut body, mut undoing) =
            (self.tasks_for(host, block.body()), self.after_failure(host, block));
        for (cause, rescue) in self.hosts[host].rescues.range(block.body()) {
            undoing.extend((cause + 1..=rescue.end).filter_map(|ordinal| body.remove(&ordinal)));
        }
        let (mut replaced, mut edited) = (HashSet::new(), HashSet::new());
        for (host, task) in body.into_values() {
            for step in task.steps.values() {
                replaced.extend(step.file(host).filter(|_| step.reported_file().is_written_whole));
                edited.extend(step.file(host).filter(|_| step.may_have_changed()));
            }
        }
        // An edit restores only its own part of a file. That is enough only if no kept work is in
        // that file.
        let is_redone = move |host: &'a str, step: &'a StepHistory| {
            step.file(host).is_some_and(|file| {
                replaced.contains(&file)
                    || (edited.contains(&file)
                        && !kept_work.files.contains(&file)
                        && !step.reported_file().is_removed)
            })
        };
        let undoes_more = move |(host, task): &RanOn<'a>| {
            kept_work.precedes(task) && task.changes().any(|step| !is_redone(host, step))
        };
        undoing.into_iter().filter(undoes_more).map(|(_, task)| task)
    }

    fn kept_work(&self, restarts: &HashMap<&str, FailedBlock>) -> KeptWork<'_> {
        let mut kept_work = KeptWork::default();
        for (host, history) in self.hosts {
            let redone = restarts.get(host.as_str()).map_or(u64::MAX, |block| block.start);
            for (_, task) in history.tasks.range(..redone) {
                for step in task.work() {
                    kept_work.files.extend(step.file(host));
                    kept_work.first =
                        kept_work.first.into_iter().chain([task]).min_by_key(|it| it.position);
                }
            }
        }
        kept_work
    }

    /// What ran for the host after the failure in its block.
    fn after_failure(&self, host: &str, block: FailedBlock) -> Vec<RanOn<'_>> {
        let after = block.cause + 1..=u64::MAX;
        match self.hosts.get_key_value(host) {
            Some((host, history)) if history.is_explained_late => {
                history.forgotten.range(after).map(|(_, task)| (host.as_str(), task)).collect()
            }
            _ => self.tasks_for(host, after).into_values().collect(),
        }
    }

    /// The host's tasks by ordinal, including the `run_once` tasks that other hosts ran for it.
    fn tasks_for(&self, host: &str, ordinals: RangeInclusive<u64>) -> BTreeMap<u64, RanOn<'_>> {
        let Some((host, history)) = self.hosts.get_key_value(host) else { return BTreeMap::new() };
        let shared =
            history.shared.range(ordinals.clone()).filter_map(|(ordinal, (runner, there))| {
                Some((*ordinal, (runner.as_str(), self.hosts.get(runner)?.tasks.get(there)?)))
            });
        let own = history.tasks.range(ordinals);
        shared.chain(own.map(|(ordinal, task)| (*ordinal, (host.as_str(), task)))).collect()
    }
}

impl KeptWork<'_> {
    /// Whether any kept work ran before `task`. The same task on another host does not count.
    fn precedes(&self, task: &TaskHistory) -> bool {
        self.first.is_some_and(|it| it.position < task.position && it.number != task.number)
    }
}

impl<'a> Listing<'a> {
    fn add(&mut self, host: &'a str, task: &'a TaskHistory) {
        self.0.entry((task.number, &task.identity.label)).or_default().insert(host);
    }

    fn under(self, heading: &str) -> Option<String> {
        let line = |((_, label), hosts): ((u64, &str), BTreeSet<&str>)| {
            format!("\n  `{label}` on {}", some_of(&Vec::from_iter(hosts)))
        };
        let lines: String = self.0.into_iter().map(line).collect();
        (!lines.is_empty()).then(|| format!("{heading}{lines}"))
    }
}
