//! What a `rescue` or an `always` may have undone, and whether resuming is known to redo that.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;

use refit_value::source::Diagnostic;

use super::Blocks;
use super::entry::{Entry, StepEntry};
use super::past::Past;
use super::plays::some_of;
use super::trail::{Trail, Unwound};

/// An entry, and the host that ran it.
type Deed<'a> = (&'a str, &'a Entry);

/// A host, and the digest of a path on it.
type File<'a> = (&'a str, u64);

/// The work that resuming will not do again.
#[derive(Default)]
struct Standing<'a> {
    first: Option<&'a Entry>,
    files: HashSet<File<'a>>,
}

/// Tasks for a message, each with its hosts.
#[derive(Default)]
struct Listing<'a>(BTreeMap<(u64, &'a str), BTreeSet<&'a str>>);

impl Past {
    /// The block that a lost host starts again unless it is told otherwise. If the `rescue` and
    /// `always` changed nothing, going on is right, but a failed `assert` needs new results.
    pub(super) fn block_to_restart(&self, host: &str) -> Option<Unwound> {
        let trail = self.trails.get(host)?;
        trail.unwound().filter(|block| {
            let cause = trail.entries.get(&block.cause);
            cause.is_some_and(|it| it.identity.only_computes && it.went_wrong())
                || self.aftermath(host, *block).iter().any(|(_, entry)| entry.may_have_changed())
        })
    }

    /// The ordinals of the block's tasks whose work its `rescue` and `always` cannot have undone.
    pub(super) fn untouched(&self, host: &str, block: Unwound) -> BTreeSet<u64> {
        let Some((host, trail)) = self.trails.get_key_value(host) else { return BTreeSet::new() };
        let aftermath = self.aftermath(host, block);
        let changed: Option<HashSet<_>> = (aftermath.iter())
            .flat_map(|(host, entry)| entry.changes().map(move |step| step.file(host)))
            .collect();
        let Some(changed) = changed else { return BTreeSet::new() };
        let is_touched = |step: &StepEntry| match step.file(host) {
            Some(file) => changed.contains(&file),
            None => !changed.is_empty(),
        };
        let body = trail.entries.range(block.body());
        body.filter(|(_, entry)| !entry.steps.values().any(is_touched)).map(|it| *it.0).collect()
    }

    /// Fails if resuming needs a decision that `blocks` does not give.
    pub(super) fn refuse_doubts(&self, blocks: Option<Blocks>) -> Result<(), Diagnostic> {
        if blocks == Some(Blocks::Continue) {
            return Ok(());
        }
        let block = |host: &str, trail: &Trail| match blocks {
            None => self.block_to_restart(host),
            Some(_) => trail.unwound(),
        };
        let restarts: HashMap<_, _> = (self.trails.iter())
            .filter_map(|(host, trail)| Some((host.as_str(), block(host, trail)?)))
            .collect();
        let standing = self.standing(&restarts);
        self.refuse_rescues(&restarts, &standing)?;
        if blocks.is_some() {
            return Ok(());
        }
        let (mut repeats, mut undoers) = (Listing::default(), Listing::default());
        for (host, block) in restarts {
            for (ordinal, (_, entry)) in self.deeds(host, block.body()) {
                if entry.ran_command(ordinal == block.cause) {
                    repeats.add(host, entry);
                }
            }
            self.lasting(host, block, &standing).for_each(|entry| undoers.add(host, entry));
        }
        let repeats = repeats.under("the block has to start again, which repeats the commands of:");
        let undoers = undoers.under(
            "starting the block again may not bring back earlier work, if that was undone by:",
        );
        let help = if undoers.is_some() {
            "resume with `--from-start` to run everything again. If no work from outside the block \
             was undone, `--blocks restart` starts the block again, and if none at all was, \
             `--blocks continue` goes on from the task that failed"
        } else {
            "resume with `--blocks restart` to repeat them, or, if nothing of the block was undone, \
             with `--blocks continue` to go on from the task that failed"
        };
        let doubts: Vec<_> = repeats.into_iter().chain(undoers).collect();
        if doubts.is_empty() {
            return Ok(());
        }
        let doubts = doubts.join("\nand ");
        let message = format!("a block's `rescue` or `always` ran before the failure, so {doubts}");
        Err(Diagnostic::invalid(message).help(help))
    }

    /// No flag starts a block again that its host has left, so a rollback in it would stand.
    fn refuse_rescues(
        &self,
        restarts: &HashMap<&str, Unwound>,
        standing: &Standing<'_>,
    ) -> Result<(), Diagnostic> {
        let Some(failure) = self.trails.values().filter_map(Trail::failed_at).max() else {
            return Ok(());
        };
        let mut undoers = Listing::default();
        for (host, trail) in &self.trails {
            let redone = restarts.get(host.as_str()).map_or(u64::MAX, |block| block.start);
            for (cause, rescue) in trail.rescues.range(..redone).filter(|it| !it.1.is_accepted) {
                let deeds = self.deeds(host, cause + 1..=rescue.end).into_values();
                let changes: Vec<_> =
                    deeds.map(|(_, entry)| entry).filter(|it| it.may_have_changed()).collect();
                if changes.first().is_some_and(|it| it.position < failure && standing.precedes(it))
                {
                    changes.into_iter().for_each(|entry| undoers.add(host, entry));
                }
            }
        }
        let heading = "a `rescue` succeeded before the failure, and resuming would not bring back \
                       earlier work, if that was undone by:";
        undoers.under(heading).map_or(Ok(()), |message| {
            Err(Diagnostic::invalid(message).help(
                "resume with `--from-start` to run everything again, or, if nothing was undone, \
                 with `--blocks continue` to go on from the task that failed",
            ))
        })
    }

    /// The tasks of a block's `rescue` and `always` that may have undone more than it will redo.
    fn lasting<'a>(
        &'a self,
        host: &'a str,
        block: Unwound,
        standing: &'a Standing<'a>,
    ) -> impl Iterator<Item = &'a Entry> {
        let (mut body, mut undoers) = (self.deeds(host, block.body()), self.aftermath(host, block));
        for (cause, rescue) in self.trails[host].rescues.range(block.body()) {
            undoers.extend((cause + 1..=rescue.end).filter_map(|ordinal| body.remove(&ordinal)));
        }
        let (mut replaced, mut edited) = (HashSet::new(), HashSet::new());
        for (host, entry) in body.into_values() {
            for step in entry.steps.values() {
                replaced.extend(step.file(host).filter(|_| step.sets_content()));
                edited.extend(step.file(host).filter(|_| step.may_have_changed()));
            }
        }
        // An edit brings back only its own part of a file.
        let is_redone = move |host: &'a str, step: &'a StepEntry| {
            step.file(host).is_some_and(|file| {
                replaced.contains(&file)
                    || (edited.contains(&file)
                        && !standing.files.contains(&file)
                        && !step.removes())
            })
        };
        let lasts = move |(host, entry): &Deed<'a>| {
            standing.precedes(entry) && entry.changes().any(|step| !is_redone(host, step))
        };
        undoers.into_iter().filter(lasts).map(|(_, entry)| entry)
    }

    fn standing(&self, restarts: &HashMap<&str, Unwound>) -> Standing<'_> {
        let mut standing = Standing::default();
        for (host, trail) in &self.trails {
            let redone = restarts.get(host.as_str()).map_or(u64::MAX, |block| block.start);
            for (_, entry) in trail.entries.range(..redone) {
                for step in entry.work() {
                    standing.files.extend(step.file(host));
                    standing.first =
                        standing.first.into_iter().chain([entry]).min_by_key(|it| it.position);
                }
            }
        }
        standing
    }

    /// What ran for the host after the failure in its block.
    fn aftermath(&self, host: &str, block: Unwound) -> Vec<Deed<'_>> {
        let after = block.cause + 1..=u64::MAX;
        match self.trails.get_key_value(host) {
            Some((host, trail)) if trail.is_explained_late => {
                trail.forgotten.range(after).map(|(_, entry)| (host.as_str(), entry)).collect()
            }
            _ => self.deeds(host, after).into_values().collect(),
        }
    }

    /// By ordinal, with the `run_once` tasks that others ran for the host.
    fn deeds(&self, host: &str, ordinals: RangeInclusive<u64>) -> BTreeMap<u64, Deed<'_>> {
        let Some((host, trail)) = self.trails.get_key_value(host) else { return BTreeMap::new() };
        let shared =
            trail.shared.range(ordinals.clone()).filter_map(|(ordinal, (runner, there))| {
                Some((*ordinal, (runner.as_str(), self.trails.get(runner)?.entries.get(there)?)))
            });
        let own = trail.entries.range(ordinals);
        shared.chain(own.map(|(ordinal, entry)| (*ordinal, (host.as_str(), entry)))).collect()
    }
}

impl Standing<'_> {
    /// The same task on another host is no earlier work.
    fn precedes(&self, entry: &Entry) -> bool {
        self.first.is_some_and(|it| it.position < entry.position && it.number != entry.number)
    }
}

impl<'a> Listing<'a> {
    fn add(&mut self, host: &'a str, entry: &'a Entry) {
        self.0.entry((entry.number, &entry.identity.label)).or_default().insert(host);
    }

    fn under(self, heading: &str) -> Option<String> {
        let line = |((_, label), hosts): ((u64, &str), BTreeSet<&str>)| {
            format!("\n  `{label}` on {}", some_of(&Vec::from_iter(hosts)))
        };
        let lines: String = self.0.into_iter().map(line).collect();
        (!lines.is_empty()).then(|| format!("{heading}{lines}"))
    }
}
