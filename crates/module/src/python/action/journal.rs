//! The journal as a module sees it when an action plugin runs it.

use std::cell::Cell;
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use refit_host::Host;

use crate::{EditedFile, Failure, GeneratedName, Journal, Purpose, Ticket};

/// A module takes its command for the task's only one, but a plugin may run many modules, and
/// others after a resume than before. So the command is recognised by the module and its arguments.
pub struct ModuleJournal<'a> {
    of_task: &'a dyn Journal,
    call: &'a [String],
    /// Tells this call from all the others of the plugin.
    key: &'a str,
    /// The module's work is one command, job or request, which the journal keeps track of.
    pub is_tracked: Cell<bool>,
}

impl<'a> ModuleJournal<'a> {
    pub fn new(of_task: &'a dyn Journal, call: &'a [String], key: &'a str) -> Self {
        Self { of_task, call, key, is_tracked: Cell::new(false) }
    }

    fn own(&self, subject: &str) -> String {
        format!("{} {subject}", self.key)
    }

    fn own_edit<'f>(&'f self, file: &EditedFile<'f>) -> EditedFile<'f> {
        EditedFile { machine: file.machine.clone(), call: Some(self.key), ..*file }
    }
}

/// The same in every process, so that a resumed run arrives at it again.
pub fn digest(subject: impl Hash) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(subject))
}

/// How often a plugin has made each call.
#[derive(Default)]
pub struct Calls(HashMap<String, usize>);

impl Calls {
    /// Counts a call, and gives the name that the journal has for it.
    pub fn key(&mut self, words: &[String]) -> String {
        let call = digest(words);
        let count = self.0.entry(call.clone()).or_default();
        *count += 1;
        format!("{call}-{count}")
    }
}

/// Whether a call changed anything, if it was made before a command that the resumed plugin has yet
/// to come to. Making it again could undo that command's work, and the command is not repeated.
pub fn done_earlier(journal: &dyn Journal, key: &str) -> Option<bool> {
    let done = journal.earlier_name(key).filter(|it| !it.is_spent && journal.resumes_command())?;
    done.name.parse().ok()
}

pub fn note_done(journal: &dyn Journal, key: &str, changed: bool) -> Result<(), Failure> {
    journal.note_finding(key, &changed.to_string())
}

impl Journal for ModuleJournal<'_> {
    fn ticket(&self, host: &Arc<dyn Host>, purpose: Purpose<'_>) -> Result<Ticket, Failure> {
        if !matches!(purpose, Purpose::Part(_)) {
            self.is_tracked.set(true);
        }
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
        // A later command may have changed the file, and the call is only made in check mode.
        if done_earlier(self.of_task, self.key).is_some() {
            return Ok(false);
        }
        self.of_task.finds_edit(&self.own_edit(file))
    }

    fn begin_edit(
        &self,
        file: &EditedFile<'_>,
        after: &[u8],
        accumulates: bool,
    ) -> Result<(), Failure> {
        self.of_task.begin_edit(&self.own_edit(file), after, accumulates)
    }

    fn end_edit(&self, was_made: bool) -> Result<(), Failure> {
        self.of_task.end_edit(was_made)
    }

    fn note_name(&self, subject: &str, name: &str) -> Result<(), Failure> {
        self.of_task.note_name(&self.own(subject), name)
    }

    fn note_finding(&self, subject: &str, finding: &str) -> Result<(), Failure> {
        self.of_task.note_finding(&self.own(subject), finding)
    }

    fn earlier_name(&self, subject: &str) -> Option<GeneratedName> {
        self.of_task.earlier_name(&self.own(subject))
    }
}
