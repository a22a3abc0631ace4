//! How a module has a command run or a change made once, although the run may be resumed in the middle of it.

use std::sync::Arc;

use refit_host::{Command, Host};

use super::{Context, Failure};

/// What a command is to its task, which is how a resumed run knows it again.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// The task's one command, whatever its arguments come to this time.
    Task,
    /// The same, but left running. The node keeps it until the playbook cleans it up.
    Job,
    /// One of several, known by its arguments.
    Part(&'a [String]),
    /// No command, but a request that must not be repeated. No node keeps a record of it.
    Request,
}

/// A file as an edit finds it.
pub struct Found<'a> {
    pub path: &'a str,
    /// The same for all the hosts that mean this file by `path`.
    pub machine: String,
    pub content: &'a [u8],
}

/// The random name of a backup or of a temporary file.
#[derive(Clone)]
pub struct Name {
    pub name: String,
    /// The step came to an end with it, and is being done anew.
    pub is_spent: bool,
}

pub struct Ticket {
    /// The node attaches to a command that it has under this id, and otherwise starts it.
    pub id: String,
    /// The user says that the command has run, so it must not run again.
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

    /// What is assumed done succeeds, and prints nothing.
    pub fn stamp(&self, command: Command) -> Command {
        let command = if self.is_assumed_done { Command::shell(":") } else { command };
        Command { id: Some(self.id.clone()), ..command }
    }
}

impl Context<'_> {
    /// The command as the task runs it: at most once, with its environment and deadline.
    pub fn once(
        &self,
        host: &Arc<dyn Host>,
        purpose: Purpose<'_>,
        command: Command,
    ) -> Result<Command, Failure> {
        Self::require_utf8_arguments(&command)?;
        Ok(self.engine.ticket(host, purpose)?.stamp(self.in_task(command)))
    }
}
