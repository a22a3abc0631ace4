//! What is known of one task on one host.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use refit_event::Step;
use refit_module::Name;
use refit_value::Value;

use super::edits::Edit;
use super::identity::{Identity, digest, digest_bytes};
use super::inputs::{Files, Inputs};
use super::kept::Kept;
use super::note::{Ending, Intent, Mark, StepMark};
use crate::step::{Report, StepReport};

#[derive(Clone, Default)]
pub struct Entry {
    pub identity: Identity,
    /// Zero for a task that no earlier life has met.
    pub number: u64,
    pub inputs: Inputs,
    pub items: Option<Value>,
    pub steps: BTreeMap<usize, StepEntry>,
    pub ending: Option<Ending>,
    /// The life of the run in which it finished.
    pub life: usize,
    /// It failed and is tried again, so its loop is to be worked out anew.
    pub is_reopened: bool,
    /// The ordinal at which its block starts again, if it does.
    pub restarted_block: Option<u64>,
    /// Where it began among the notes of all hosts.
    pub position: u64,
    /// The latest life that started its block again, and the entry as it first finished.
    pub former: Option<(usize, Arc<Entry>)>,
}

#[derive(Clone, Default)]
pub struct StepEntry {
    /// The attempts that did not meet `until`.
    pub retries: u32,
    pub has_changed: bool,
    /// Those whose end the journal does not have.
    pub commands: Vec<Intent>,
    pub memo: Option<String>,
    /// For each file, the edit that was made, or those that may have been.
    pub edits: Vec<Edit>,
    /// By subject.
    pub names: HashMap<String, Name>,
    /// It got past its `when`, and has not ended since.
    pub is_under_way: bool,
    pub report: Option<Kept>,
    /// What a finished loop item had read.
    pub files: Files,
    /// It had finished before its block started again, and nothing has undone it.
    pub stands: bool,
    went_wrong: bool,
    /// It began something that takes effect each time, whatever state the node is in.
    ran_command: bool,
}

impl Entry {
    pub fn begin(self, identity: Identity, number: u64, inputs: Inputs, position: u64) -> Self {
        Self { identity, number, inputs, position, restarted_block: None, ..self }
    }

    pub fn add(&mut self, mark: Mark) {
        match mark {
            Mark::Items(items) => self.set_items(items.map(|items| items.0)),
            Mark::Step(index, mark) => self.steps.entry(index).or_default().add(mark),
            Mark::Finished { inputs, ending } => {
                self.inputs.update(inputs);
                self.ending = Some(ending);
            }
            Mark::Reopened => self.reopen(),
            // The rest are about the host.
            _ => {}
        }
    }

    pub fn awaits_command(&self) -> bool {
        self.steps.values().any(|step| !step.commands.is_empty())
    }

    pub fn went_wrong(&self) -> bool {
        self.steps.values().any(|step| step.went_wrong)
    }

    /// Whether the task's host was lost or the user ended it, so that it has not failed by itself.
    pub fn was_cut_off(&self) -> bool {
        let mut reports = self.steps.values().filter_map(|step| step.report.as_ref());
        self.awaits_command() || reports.any(|it| it.says("unreachable") || it.says("interrupted"))
    }

    /// Trying a failure again is what resuming is for, so such a command may be left out.
    pub fn ran_command(&self, except_failed: bool) -> bool {
        self.steps.values().any(|step| step.ran_command && !(except_failed && step.went_wrong))
    }

    /// The steps that may have changed a host.
    pub fn changes(&self) -> impl Iterator<Item = &StepEntry> {
        self.steps.values().filter(|step| !self.identity.only_computes && step.may_have_changed())
    }

    pub fn may_have_changed(&self) -> bool {
        self.changes().next().is_some()
    }

    /// The steps that brought a host into some state, or found it so.
    pub fn work(&self) -> impl Iterator<Item = &StepEntry> {
        let is_work = |step: &StepEntry| {
            step.may_have_changed() || ["dest", "state"].iter().any(|key| step.text(key).is_some())
        };
        let steps = self.steps.values().filter(|_| !self.identity.only_computes);
        steps.filter(move |step| !step.went_wrong && is_work(step))
    }

    pub fn notified(&self) -> impl Iterator<Item = &String> {
        self.steps.values().filter_map(|step| step.report.as_ref()).flat_map(Kept::notified)
    }

    /// What is left of the task when its block starts again.
    pub fn restarted(&self, block: u64, life: usize, is_untouched: bool) -> Self {
        let has_result = self.ending.is_some() && !self.went_wrong();
        let first = self.former.as_ref().map(|(_, entry)| Arc::clone(entry));
        let former = first.or_else(|| has_result.then(|| Arc::new(self.clone())));
        let former = former.map(|entry| (life, entry));
        let mut entry = Self { restarted_block: Some(block), former, ..self.clone() };
        for step in entry.steps.values_mut().filter(|step| !step.went_wrong) {
            let has_run = step.report.as_ref().is_some_and(|it| !it.was_ruled_out());
            let stands = is_untouched && (has_run || step.stands);
            step.start_again();
            step.stands = stands;
        }
        entry.reopen();
        entry
    }

    /// Forgets what went wrong, and keeps the items that went well.
    pub fn reopen(&mut self) {
        (self.ending, self.is_reopened) = (None, true);
        if self.identity.only_computes {
            self.steps.clear();
        }
        for step in self.steps.values_mut().filter(|step| step.went_wrong) {
            (step.report, step.retries, step.went_wrong) = (None, 0, false);
            step.files.clear();
            step.edits.iter_mut().for_each(|edit| edit.is_retried = true);
        }
    }

    /// A fix may add, remove or move items. What is known of an item follows its value.
    pub fn set_items(&mut self, items: Option<Value>) {
        self.is_reopened = false;
        let old = std::mem::replace(&mut self.items, items);
        let steps = std::mem::take(&mut self.steps);
        let Some((old, new)) = old.as_ref().zip(self.items.as_ref()) else { return };
        let [old, new] =
            [old, new].map(|items| items.one_or_many().chunks(1).map(digest).collect::<Vec<_>>());
        let (stayed, moved): (BTreeMap<_, _>, BTreeMap<_, _>) =
            steps.into_iter().partition(|(index, _)| old.get(*index) == new.get(*index));
        let mut places = HashMap::<u64, VecDeque<usize>>::new();
        for (index, item) in new.iter().enumerate().filter(|(index, _)| !stayed.contains_key(index))
        {
            places.entry(*item).or_default().push_back(index);
        }
        let place = |(index, step): (usize, StepEntry)| {
            Some((places.get_mut(old.get(index)?)?.pop_front()?, step))
        };
        self.steps = moved.into_iter().filter_map(place).chain(stayed).collect();
    }

    pub fn was_ruled_out(&self) -> bool {
        let is_ruled_out = |step: &StepEntry| step.report.as_ref().is_some_and(Kept::was_ruled_out);
        self.ending.is_some() && self.steps.values().all(is_ruled_out)
    }

    /// The report of a task that has finished.
    pub fn report(&self, step: &Step) -> Option<Report> {
        let restore = |index: usize| -> Option<StepReport> {
            Some(self.steps.get(&index)?.report.as_ref()?.restore(step.clone()))
        };
        Some(match self.ending.as_ref()? {
            Ending::Single => Report { summary: restore(0)?, items: None },
            Ending::Loop { summary, items: None } => {
                Report { summary: summary.restore(step.clone()), items: None }
            }
            Ending::Loop { summary, items: Some(count) } => {
                let items = (0..*count).map(restore).collect::<Option<Vec<_>>>()?;
                let mut summary = summary.restore(step.clone());
                let results: Value = items.iter().map(|item| item.result.clone()).collect();
                summary.result.set("results", results);
                Report { summary, items: Some(items) }
            }
        })
    }
}

impl StepEntry {
    /// `changed_when: false` is no proof that a command changed nothing.
    pub fn may_have_changed(&self) -> bool {
        self.has_changed
            || self.ran_command
            || self.report.as_ref().is_some_and(|report| report.says("changed"))
    }

    /// The host and the digest of the path, if the step is about one file. `host` ran the step.
    pub fn file<'a>(&'a self, host: &'a str) -> Option<(&'a str, u64)> {
        let report = self.report.as_ref().filter(|_| !self.ran_command)?;
        let named = report.text("dest").or_else(|| report.text("path"));
        let named = named.map(|path| digest_bytes(path.as_bytes()));
        let path = named.or_else(|| self.edits.first().map(|edit| edit.path))?;
        Some((report.delegate().unwrap_or(host), path))
    }

    /// Whether it decides the whole of its file, as `copy` and `template` do.
    pub fn sets_content(&self) -> bool {
        self.text("checksum").is_some()
    }

    pub fn removes(&self) -> bool {
        self.text("state") == Some("absent")
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.report.as_ref()?.text(key)
    }

    /// Keeps only what it did to its host, since it may now find nothing left to do.
    pub fn start_again(&mut self) {
        let has_changed = self.report.as_ref().map_or(self.has_changed, |it| it.says("changed"));
        let Self { commands, mut edits, names, .. } = std::mem::take(self);
        for edit in &mut edits {
            edit.is_retried = true;
        }
        *self = Self { has_changed, commands, edits, names, ..Self::default() };
    }

    fn add(&mut self, mark: StepMark) {
        self.is_under_way = true;
        match mark {
            StepMark::Changing => self.has_changed = true,
            StepMark::Command(intent) => {
                self.ran_command |= intent.part.is_none();
                self.commands.push(intent);
            }
            StepMark::Disowned(id) => self.commands.retain(|intent| intent.id != id),
            StepMark::Memo(memo) => (self.memo, self.ran_command) = (Some(memo), true),
            StepMark::Edit(edit) => {
                self.edits.retain(|it| it.path != edit.path || !(it.is_made || edit.is_made));
                self.edits.push(edit);
            }
            StepMark::EditRefused(sequence) => self.edits.retain(|it| it.sequence != sequence),
            StepMark::Named { subject, name } => {
                self.names.insert(subject, Name { name, is_spent: false });
            }
            StepMark::Read(files) => self.files = files,
            StepMark::Retried => {
                *self = Self { retries: self.retries + 1, is_under_way: true, ..Self::default() };
            }
            StepMark::Ended { report, went_wrong, keeps_commands } => {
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
