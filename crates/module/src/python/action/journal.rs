//! The journal as a module sees it when an action plugin runs it.

use std::sync::Arc;

use refit_host::Host;

use crate::{EditedFile, Failure, GeneratedName, Journal, Purpose, Ticket};

/// A module takes its command for the task's only one, but a plugin may run many modules, and
/// others after a resume than before. So the command is recognised by the module and its arguments.
pub struct ModuleJournal<'a> {
    pub of_task: &'a dyn Journal,
    pub call: &'a [String],
}

impl Journal for ModuleJournal<'_> {
    fn ticket(&self, host: &Arc<dyn Host>, purpose: Purpose<'_>) -> Result<Ticket, Failure> {
        match purpose {
            Purpose::Task => self.of_task.ticket(host, Purpose::Plugin(self.call)),
            other => self.of_task.ticket(host, other),
        }
    }

    /// A resumed task waits for a plugin's earlier commands before it starts.
    fn resumes_command(&self) -> bool {
        false
    }

    fn note_change(&self) -> Result<(), Failure> {
        self.of_task.note_change()
    }

    fn remember(&self, found: String) -> Result<String, Failure> {
        self.of_task.remember(found)
    }

    fn finds_edit(&self, file: &EditedFile<'_>) -> Result<bool, Failure> {
        self.of_task.finds_edit(file)
    }

    fn begin_edit(
        &self,
        file: &EditedFile<'_>,
        after: &[u8],
        accumulates: bool,
    ) -> Result<(), Failure> {
        self.of_task.begin_edit(file, after, accumulates)
    }

    fn end_edit(&self, was_made: bool) -> Result<(), Failure> {
        self.of_task.end_edit(was_made)
    }

    fn note_name(&self, subject: &str, name: &str) -> Result<(), Failure> {
        self.of_task.note_name(subject, name)
    }

    fn earlier_name(&self, subject: &str) -> Option<GeneratedName> {
        self.of_task.earlier_name(subject)
    }
}
