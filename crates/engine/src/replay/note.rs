//! What the engine writes down. Variants are stored by their index, so new ones go last. Any other
//! change to these types needs a new format of the journal.

use std::io;

use serde::{Deserialize, Serialize};

use super::Blocks;
use super::edits::Edit;
use super::identity::Identity;
use super::inputs::{Files, Inputs};
use super::kept::Kept;
use super::sources::Rewrite;
use super::stored::Exact;

/// The engine's memory of what ran, in clear, so that an interrupted run can go on.
pub trait Journal: Send + Sync {
    /// Keeps all of the notes or none. Returns once a `kill -9` cannot lose them.
    fn append(&self, notes: Vec<Note>) -> io::Result<()>;

    /// Returns once a power cut cannot lose what has been appended.
    fn sync(&self) -> io::Result<()>;
}

#[derive(Serialize, Deserialize)]
pub enum Note {
    /// A new life of the run begins, in which every block that a failure unwound starts again.
    Resumed,
    /// A module keeps something in memory, which no later life can have.
    HeldState,
    Answers {
        play: String,
        answers: Exact,
    },
    /// In the order that the play takes them.
    Hosts {
        play: String,
        hosts: Vec<String>,
    },
    /// About the `ordinal`th task that a host has met.
    Task {
        host: String,
        ordinal: u64,
        mark: Mark,
    },
    /// As `Resumed`, but the user has said that no block is to start again.
    ResumedInsideBlocks,
    /// A task of this life is about to change the jump host, and so perhaps what other tasks read.
    ChangingJumpHost,
    /// What came of that, at the end of the life.
    Rewrites(Vec<Rewrite>),
    /// As `Resumed`, but a block goes on if its `rescue` and `always` changed nothing.
    ResumedByChanges,
}

impl Note {
    pub(super) fn resumed(blocks: Option<Blocks>) -> Self {
        match blocks {
            None => Self::ResumedByChanges,
            Some(Blocks::Restart) => Self::Resumed,
            Some(Blocks::Continue) => Self::ResumedInsideBlocks,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Mark {
    Began {
        identity: Identity,
        /// The task's number in the events.
        number: u64,
        inputs: Inputs,
        /// The number of the failed task whose work it carries on.
        adopts: Option<u64>,
    },
    /// What its loop goes through, if it has one.
    Items(Option<Exact>),
    /// About a loop item. A task without a loop has the one step 0.
    Step(usize, StepMark),
    Finished {
        inputs: Inputs,
        ending: Ending,
    },
    /// The task ends its host. The next life tries it again, and forgets what followed.
    Failed,
    /// Another host's failure ends this one after the task. The next life forgets what followed.
    Dragged,
    /// Another host's failure sends this one to a `rescue`, also in a life in which that host succeeds.
    Diverted,
    /// The task failed when it was done anew. The next life tries it again, and keeps what followed.
    Reopened,
    /// `clear_host_errors` has brought the host back.
    Cleared,
    /// The block that starts with this task begins its `rescue` or `always`, after a failure.
    Unwinding {
        /// The ordinal of that failure.
        cause: u64,
    },
    /// The host has come through the block that starts with this task.
    Recovered,
    /// Another host runs the task for this one, as its own `ordinal`th.
    Shared {
        host: String,
        ordinal: u64,
    },
    /// A `rescue` has succeeded, and this was its last task.
    Rescued,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Ending {
    /// The result is that of step 0.
    Single,
    Loop {
        /// Without the results of the items.
        summary: Kept,
        /// Absent if the loop could not be worked out.
        items: Option<usize>,
    },
}

#[derive(Serialize, Deserialize)]
pub enum StepMark {
    /// It is about to change its host, so it counts as changed even if a later life finds nothing to do.
    Changing,
    Command(Intent),
    /// The user has said that the command with this id did not run.
    Disowned(String),
    Memo(String),
    /// `until` was not met, and another attempt follows.
    Retried,
    Ended {
        report: Kept,
        went_wrong: bool,
        /// Nobody has seen how its commands ended.
        keeps_commands: bool,
    },
    /// What a loop item has read. It comes just before the item's end.
    Read(Files),
    /// Before the node gets it, and again once it is made.
    Edit(Edit),
    /// The edit with this sequence number was not made, because the file had changed.
    EditRefused(u64),
    /// It is about to make a file or folder under a new name.
    Named {
        subject: String,
        name: String,
    },
}

/// A command that is about to start.
#[derive(Clone, Serialize, Deserialize)]
pub struct Intent {
    pub id: String,
    /// The digest of its arguments, if the module may run several commands.
    pub part: Option<u64>,
    pub delegate: Option<String>,
    pub witness: Option<Witness>,
}

/// A command that did nothing, and that the node keeps. While it is there, the node has lost no
/// later command either.
#[derive(Clone, Serialize, Deserialize)]
pub struct Witness {
    pub id: String,
    pub boot_id: String,
}
