//! How a module makes sure that a command or an edit happens once, even if refit is killed in the
//! middle of it and the run is resumed.

use std::sync::Arc;

use refit_host::{Command, Host};

use super::Failure;
use super::job::JobKind;

/// The run's journal, as one call of a module sees it.
///
/// Most modules never use it directly: `Context::change` and `Context::run` do that for them.
pub trait Journal {
    /// Records that the module is about to change something. The task then counts as changed and
    /// notifies its handlers, even if a resumed run finds nothing left to do.
    fn note_change(&self) -> Result<(), Failure>;

    /// Gets the id for the module's next command. The node keeps the command and its output under
    /// that id until the task's result is on disk, so a resumed run can attach to it.
    fn ticket(&self, host: &Arc<dyn Host>, purpose: Purpose<'_>) -> Result<Ticket, Failure>;

    /// Whether the run was resumed while a command of this task may still have been running.
    fn resumes_command(&self) -> bool;

    /// Stores what the module found before it acted, and returns it. A resumed run gets the stored
    /// value back instead of `found`.
    fn remember(&self, found: String) -> Result<String, Failure>;

    /// Whether the file already has the edit that this task made before the run was resumed.
    fn finds_edit(&self, file: &EditedFile<'_>) -> Result<bool, Failure>;

    /// Records an edit before it is sent to the node. `accumulates` says that making it a second
    /// time would change the file again.
    fn begin_edit(
        &self,
        file: &EditedFile<'_>,
        after: &[u8],
        accumulates: bool,
    ) -> Result<(), Failure>;

    /// Records whether the node made that edit or refused it.
    fn end_edit(&self, was_made: bool) -> Result<(), Failure>;

    /// Records a random name before the module creates a file under it. `subject` tells several
    /// names of one task apart.
    fn note_name(&self, subject: &str, name: &str) -> Result<(), Failure>;

    /// As [`Self::note_name`], for a word that implies no change. It is on disk before the next
    /// command starts.
    fn note_finding(&self, subject: &str, finding: &str) -> Result<(), Failure>;

    /// The last name that was recorded for `subject` before the run was resumed.
    fn earlier_name(&self, subject: &str) -> Option<GeneratedName>;
}

/// The part that a command plays in its task. A resumed run recognises the command by this.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// The task's only command. It is the same command even if its arguments now render
    /// differently.
    Task,
    /// The task's only command, left running by `poll: 0`. The node keeps it until the playbook
    /// cleans it up.
    Job(JobKind),
    /// One of several commands, recognised by its arguments.
    Part(&'a [String]),
    /// One of the commands of an action plugin, recognised by these words. Unlike a part, it may do
    /// harm if it is repeated.
    Plugin(&'a [String]),
    /// A network request, or a line for a connection plugin, that must not be repeated. No node keeps
    /// a record of it.
    Request,
}

/// A file as it is just before an edit.
pub struct EditedFile<'a> {
    pub path: &'a str,
    /// Identifies the machine. Inventory hosts that share the file have the same value.
    pub machine: String,
    pub content: &'a [u8],
    /// Which of an action plugin's calls makes the edit. A plugin may edit a file many times.
    pub call: Option<&'a str>,
}

/// The random name of a backup or of a temporary file.
#[derive(Clone)]
pub struct GeneratedName {
    pub name: String,
    /// The task that chose this name ran to its end, and is now being run again.
    pub is_spent: bool,
}

/// Permission to run one command.
pub struct Ticket {
    /// If the node has a command under this id, it attaches to it. Otherwise it starts one.
    pub id: String,
    /// The user has said with `--assume` that the command ran, so it must not run again.
    pub is_assumed_done: bool,
}

impl Ticket {
    const JOB_PREFIX: &str = "job/";

    /// The id of the command behind an `ansible_job_id`.
    pub fn job_id(jid: &str) -> String {
        format!("{}{jid}", Self::JOB_PREFIX)
    }

    pub fn jid(&self) -> &str {
        self.id.trim_start_matches(Self::JOB_PREFIX)
    }

    /// Gives the command this ticket's id. A command that is assumed done is replaced by one that
    /// succeeds and prints nothing.
    pub fn stamp(&self, command: Command) -> Command {
        let command = if self.is_assumed_done { Command::shell(":") } else { command };
        Command { id: Some(self.id.clone()), ..command }
    }
}
