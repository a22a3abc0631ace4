//! What the journal has about one loop item, or about a task without a loop.

use std::collections::HashMap;

use refit_module::{GeneratedName, ReportedFile};

use crate::resume::format::{
    Edit, SavedReport, SourceDigests, StartedCommand, StepNote, digest_bytes,
};

#[derive(Clone, Default)]
pub struct StepHistory {
    /// How many attempts did not meet `until`.
    pub retries: u32,
    /// The current attempt had begun to change its host.
    pub has_changed: bool,
    /// The commands whose end the journal does not have.
    pub commands: Vec<StartedCommand>,
    pub memo: Option<String>,
    /// The id of the job that it started in the background.
    pub job: Option<String>,
    /// For each [`Edit::subject`], the edit that was made, or those that may have been.
    pub edits: Vec<Edit>,
    /// By subject.
    pub names: HashMap<String, GeneratedName>,
    /// It got past its `when`, and has not ended since.
    pub is_under_way: bool,
    pub report: Option<SavedReport>,
    /// What a finished loop item had read.
    pub sources: SourceDigests,
    /// It had finished before its block was started again, and nothing has undone its work.
    pub is_still_in_place: bool,
    pub went_wrong: bool,
    /// It began something that is not idempotent, such as a `shell` command or a POST.
    pub ran_command: bool,
}

impl StepHistory {
    /// A command always counts, because `changed_when: false` does not prove that it changed
    /// nothing.
    pub fn may_have_changed(&self) -> bool {
        self.has_changed
            || self.ran_command
            || self.report.as_ref().is_some_and(|report| report.says("changed"))
    }

    /// If the step is about one file: the host that has the file, and the digest of its path.
    /// `host` is the one that ran the step.
    pub fn file<'a>(&'a self, host: &'a str) -> Option<(&'a str, u64)> {
        let report = self.report.as_ref().filter(|_| !self.ran_command)?;
        let named = report.file().path.map(|path| digest_bytes(path.as_bytes()));
        let path = named.or_else(|| self.edits.first().map(|edit| edit.path))?;
        Some((report.delegate().unwrap_or(host), path))
    }

    pub fn reported_file(&self) -> ReportedFile<'_> {
        self.report.as_ref().map(SavedReport::file).unwrap_or_default()
    }

    /// Forgets its result, but not what it did to its host. The step may now find nothing left to
    /// do, and still has to count as changed.
    pub fn start_again(&mut self) {
        let has_changed = self.report.as_ref().map_or(self.has_changed, |it| it.says("changed"));
        let Self { commands, mut edits, names, .. } = std::mem::take(self);
        for edit in &mut edits {
            edit.is_retried = true;
        }
        *self = Self { has_changed, commands, edits, names, ..Self::default() };
    }

    fn add_edit(&mut self, edit: Edit) {
        self.edits.retain(|it| it.subject() != edit.subject() || !(it.is_made || edit.is_made));
        self.edits.push(edit);
    }

    pub fn add(&mut self, note: StepNote) {
        self.is_under_way = true;
        match note {
            StepNote::Changing => self.has_changed = true,
            StepNote::Command(command) => {
                self.ran_command |= command.part.is_none();
                self.commands.push(command);
            }
            StepNote::PluginCommand => self.ran_command = true,
            StepNote::AssumedNotRun(id) => self.commands.retain(|command| command.id != id),
            StepNote::Memo(memo) => (self.memo, self.ran_command) = (Some(memo), true),
            StepNote::Edit(edit) => self.add_edit(edit),
            StepNote::PluginEdit(edit) => self.add_edit(Edit { is_by_plugin: true, ..edit }),
            StepNote::EditRefused(sequence) => self.edits.retain(|it| it.sequence != sequence),
            StepNote::Named { subject, name } => {
                self.names.insert(subject, GeneratedName { name, is_spent: false });
            }
            StepNote::Job(jid) => self.job = Some(jid),
            StepNote::Read(sources) => self.sources = sources,
            StepNote::Retried => {
                *self = Self { retries: self.retries + 1, is_under_way: true, ..Self::default() };
            }
            StepNote::Ended { report, went_wrong, keeps_commands }
            | StepNote::EndedWithChanges { report, went_wrong, keeps_commands, changes: _ } => {
                (self.report, self.went_wrong, self.is_under_way) =
                    (Some(report), went_wrong, false);
                if !keeps_commands {
                    self.commands.clear();
                    self.names.values_mut().for_each(|name| name.is_spent = true);
                }
            }
        }
    }
}
