//! The notes that the engine appends to the journal.

use std::collections::BTreeSet;
use std::io;

use serde::{Deserialize, Serialize};

use super::exact::Exact;
use super::identity::Identity;
use super::report::SavedReport;
use super::revision::Changes;
use crate::resume::choices::Blocks;

/// Where the notes are kept. They hold results unmasked, so a store has to encrypt them.
pub trait JournalStore: Send + Sync {
    /// Keeps all of the notes or none. Returns once a `kill -9` cannot lose them.
    fn append(&self, notes: Vec<Note>) -> io::Result<()>;

    /// Returns once a power cut cannot lose what has been appended.
    fn sync(&self) -> io::Result<()>;
}

#[derive(Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "nearly every note is about a task")]
pub enum Note {
    /// The run is resumed with `--blocks restart`.
    ResumedRestartingBlocks,
    /// A module keeps state in memory, which a resumed run would not have.
    HeldState,
    /// The answers to a play's `vars_prompt`.
    Answers {
        play: String,
        answers: Exact,
    },
    /// A play's hosts, in the order that it takes them.
    Hosts {
        play: String,
        hosts: Vec<String>,
    },
    Task {
        host: String,
        ordinal: u64,
        note: TaskNote,
    },
    /// The run is resumed with `--blocks continue`.
    ResumedContinuingBlocks,
    /// A task is about to change the jump host, and so perhaps the sources of other tasks.
    ChangingJumpHost,
    /// The sources that such tasks did change. Written when the invocation ends.
    Rewrites(Vec<Rewrite>),
    /// The run is resumed without `--blocks`.
    Resumed,
    /// About a job that runs in the background, by its `ansible_job_id`.
    Job {
        jid: String,
        progress: JobProgress,
    },
}

/// How far a job has got. Each is noted before the node is touched.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum JobProgress {
    Changing,
    /// It does something that is not idempotent, such as a POST.
    Unrepeatable,
    /// The node has its result.
    Ended,
}

impl Note {
    pub(crate) fn resumed(blocks: Option<Blocks>) -> Self {
        match blocks {
            None => Self::Resumed,
            Some(Blocks::Restart) => Self::ResumedRestartingBlocks,
            Some(Blocks::Continue) => Self::ResumedContinuingBlocks,
        }
    }
}

/// A note about one task on one host.
#[derive(Serialize, Deserialize)]
pub enum TaskNote {
    Began {
        identity: Identity,
        /// The task's number in the events.
        number: u64,
        /// What it had read by the time of its first note.
        inputs: Inputs,
        /// If it retries a failed task, the number of that task.
        retries: Option<u64>,
    },
    /// The items of its loop, or that it no longer has a loop.
    Items(Option<Exact>),
    /// About the loop item with this index. A task without a loop has only step 0.
    Step(usize, StepNote),
    Finished {
        inputs: Inputs,
        ending: TaskEnd,
    },
    /// The task failed, and no `rescue` follows. A resume retries it, and forgets what came after
    /// it.
    Failed,
    /// Another host's failure ended this host after the task. A resume forgets what came after it.
    FailedWithOthers,
    /// Another host's failure sent this host to a `rescue`. A resume sends it there again, even if
    /// the other host now succeeds.
    RescuedWithOthers,
    /// The task had finished, was run again, and failed. A resume retries it, and keeps what came
    /// after it.
    FailedWhenRedone,
    /// `clear_host_errors` has brought the host back.
    Cleared,
    /// The block that starts with this task begins its `rescue` or `always`, after a failure.
    BlockFailed {
        /// The ordinal of the task that failed.
        cause: u64,
    },
    /// The block that starts with this task had a failure, and the host has left it in good order.
    Recovered,
    /// `run_once`: another host runs the task for this one, under its own `ordinal`.
    Shared {
        host: String,
        ordinal: u64,
    },
    /// A `rescue` has succeeded, and this was its last task.
    Rescued,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum TaskEnd {
    /// The result is that of step 0.
    Single,
    Loop {
        /// Without the results of the items, which the steps have.
        summary: SavedReport,
        /// How many items ran. Absent if the loop could not be rendered.
        items: Option<usize>,
    },
}

#[derive(Serialize, Deserialize)]
pub enum StepNote {
    /// It is about to change its host. It then counts as changed, even if a resumed run finds
    /// nothing left to do.
    Changing,
    Command(StartedCommand),
    /// The user has said with `--assume` that the command with this id did not run.
    AssumedNotRun(String),
    /// What the module asked the journal to remember.
    Memo(String),
    /// `until` was not met, and another attempt follows.
    Retried,
    Ended {
        report: SavedReport,
        went_wrong: bool,
        /// refit has not seen its commands end, so a retry has to look for them on the node.
        keeps_commands: bool,
    },
    /// The sources that a loop item has read. Written just before the item's end.
    Read(SourceDigests),
    /// Written before the node gets the edit, and again once the edit is made.
    Edit(Edit),
    /// The edit with this sequence number was not made, because the file had changed.
    EditRefused(u64),
    /// It is about to create a file or folder under a random name.
    Named {
        subject: String,
        name: String,
    },
    /// It starts the job with this id in the background.
    Job(String),
    /// The next command is an action plugin's, and so is not known to be idempotent.
    PluginCommand,
    /// As `Edit`, by a module that an action plugin runs.
    PluginEdit(Edit),
    /// As `Ended`, with a report that lacks the values which `changes` give.
    EndedWithChanges {
        report: SavedReport,
        went_wrong: bool,
        keeps_commands: bool,
        changes: Changes,
    },
}

/// A command, noted just before it starts.
#[derive(Clone, Serialize, Deserialize)]
pub struct StartedCommand {
    /// The id under which the node keeps it.
    pub id: String,
    /// The digest of its arguments, if the module may run several commands.
    pub part: Option<u64>,
    pub delegate: Option<String>,
    pub marker: Option<Marker>,
}

/// An empty command that the node was given before any other. While the node still has it, the node
/// has not lost any later command either.
#[derive(Clone, Serialize, Deserialize)]
pub struct Marker {
    pub id: String,
    pub boot_id: String,
}

/// One edit of a file on a node. Paths, contents and arguments are stored as digests.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Edit {
    /// Its place among all the edits of the run.
    pub sequence: u64,
    pub path: u64,
    /// The path together with its machine, because several hosts may share one file.
    pub file: u64,
    pub before: u64,
    pub after: u64,
    /// The task's, or else the action plugin's call.
    pub arguments: u64,
    /// Making it again would change the file again.
    pub accumulates: bool,
    /// The node has confirmed it.
    pub is_made: bool,
    /// Its task is being retried, so the user may have changed the file or the task on purpose.
    #[serde(skip)]
    pub is_retried: bool,
    /// The variant of its note says this.
    #[serde(skip)]
    pub is_by_plugin: bool,
}

impl Edit {
    /// What a step has only one edit for: a file, or a file and one call of an action plugin.
    pub fn subject(&self) -> (u64, Option<u64>) {
        (self.path, self.is_by_plugin.then_some(self.arguments))
    }

    pub fn note(self) -> StepNote {
        if self.is_by_plugin { StepNote::PluginEdit(self) } else { StepNote::Edit(self) }
    }
}

/// The names of sources, each with its digest.
pub type SourceDigests = Vec<(String, u64)>;

/// What a task read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Inputs {
    /// Variables and other dependencies by name, each with its digest.
    pub variables: Vec<(String, u64)>,
    pub sources: SourceDigests,
}

impl Inputs {
    /// Sources that `newer` lacks are kept, because a resumed task does not read everything again.
    pub fn update(&mut self, newer: Self) {
        let older = std::mem::replace(self, newer).sources;
        let known: BTreeSet<_> = self.sources.iter().map(|(name, _)| name.clone()).collect();
        self.sources.extend(older.into_iter().filter(|(name, _)| !known.contains(name)));
    }
}

/// A source that the run itself changed after a task had read it, with its digests before and
/// after.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rewrite {
    pub name: String,
    pub from: u64,
    pub to: u64,
}
