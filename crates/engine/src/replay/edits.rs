//! Makes each edit of a file once, however many lives the run has.
//!
//! The journal has the digests of the file before and after an edit, and has them before the node
//! gets the edit. A later life compares them with what it finds, and with what other steps found in
//! the meantime.

use std::collections::HashMap;

use parking_lot::Mutex;
use refit_module::{Found, Name};
use refit_value::Map;
use refit_value::source::Diagnostic;
use serde::{Deserialize, Serialize};

use super::Assumption;
use super::identity::{digest, digest_bytes};
use super::leg::Leg;
use super::note::StepMark;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Edit {
    /// Its place among all the edits of the run.
    pub sequence: u64,
    pub path: u64,
    /// Of the path and its machine.
    file: u64,
    before: u64,
    after: u64,
    arguments: u64,
    /// Making it again would change the file again.
    accumulates: bool,
    /// The node has confirmed it.
    pub is_made: bool,
    /// Its task is being tried again, so the file or the task may have been changed on purpose.
    #[serde(skip)]
    pub is_retried: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    InPlace,
    Absent,
    Unknown,
}

/// The edits of all hosts, since several may share a file.
#[derive(Default)]
pub struct Ledger(Mutex<Pages>);

#[derive(Default)]
struct Pages {
    last_sequence: u64,
    /// In their order.
    by_file: HashMap<u64, Vec<Edit>>,
}

impl Ledger {
    pub fn new(mut edits: Vec<Edit>) -> Self {
        edits.sort_by_key(|edit| edit.sequence);
        let mut pages = Pages::default();
        for edit in edits {
            pages.last_sequence = edit.sequence;
            pages.by_file.entry(edit.file).or_default().push(edit);
        }
        Self(Mutex::new(pages))
    }

    fn add(&self, edit: Edit) -> Edit {
        let mut pages = self.0.lock();
        pages.last_sequence += 1;
        let edit = Edit { sequence: pages.last_sequence, ..edit };
        pages.by_file.entry(edit.file).or_default().push(edit);
        edit
    }

    fn remove(&self, edit: &Edit) {
        if let Some(edits) = self.0.lock().by_file.get_mut(&edit.file)
            && let Ok(index) = edits.binary_search_by_key(&edit.sequence, |it| it.sequence)
        {
            edits.remove(index);
        }
    }

    fn judge(&self, edit: &Edit, content: u64) -> Verdict {
        let pages = self.0.lock();
        let all = pages.by_file.get(&edit.file).map_or(&[][..], Vec::as_slice);
        edit.judge(content, &all[all.partition_point(|it| it.sequence <= edit.sequence)..])
    }
}

impl Edit {
    fn judge(&self, content: u64, later: &[Self]) -> Verdict {
        let was_seen = |wanted| content == wanted || later.iter().any(|it| it.before == wanted);
        if !self.is_made && later.first().is_none_or(|next| next.before != self.after) {
            // Of the edits that start from one content, the node takes only one.
            let mut rivals = later.iter().filter(|it| it.before == self.before);
            if rivals.any(|it| it.is_made || (it.after != self.after && was_seen(it.after))) {
                return Verdict::Absent;
            }
            if !was_seen(self.after) {
                return if content == self.before { Verdict::Absent } else { Verdict::Unknown };
            }
        }
        if !self.is_retried {
            return Verdict::InPlace;
        }
        let mut latest = self.after;
        for next in later {
            if next.before == latest && latest != content && (next.is_made || was_seen(next.after))
            {
                latest = next.after;
            }
        }
        match () {
            () if content == self.before => Verdict::Absent,
            () if content == latest => Verdict::InPlace,
            () => Verdict::Unknown,
        }
    }
}

impl Leg<'_> {
    /// Whether the file has an edit that the step made in an earlier life.
    pub fn finds_edit(&self, found: &Found<'_>, arguments: &Map) -> Result<bool, Diagnostic> {
        let path = digest_bytes(found.path.as_bytes());
        let mut earlier = self.earlier.borrow().edits.clone();
        // A retry of an edit that can do no harm may well be meant to bring something else.
        earlier.retain(|edit| edit.path == path && (edit.accumulates || !edit.is_retried));
        if earlier.is_empty() {
            return Ok(false);
        }
        let (ledger, content) = (&self.turn.sheet.replay.ledger, digest_bytes(found.content));
        let arguments = digest(&[arguments.clone().into()]);
        let judge = |edit: &Edit| match ledger.judge(edit, content) {
            Verdict::InPlace if edit.is_retried && edit.arguments != arguments => Verdict::Unknown,
            Verdict::Unknown if !edit.accumulates => Verdict::Absent,
            verdict => verdict,
        };
        let with = |verdict| earlier.iter().find(|edit| judge(edit) == verdict);
        let edit = match (with(Verdict::InPlace), with(Verdict::Unknown)) {
            (Some(edit), _) => edit,
            (None, Some(edit)) if self.assumes_edit(found.path)? => edit,
            (None, _) => return Ok(false),
        };
        self.note_made(edit).map(|()| true)
    }

    fn assumes_edit(&self, path: &str) -> Result<bool, Diagnostic> {
        let (name, host) = (&self.turn.step.task.name, &self.turn.step.host);
        let question = format!(
            "{path} has the edit of `{name}` on {host}: the file or the task has changed since, \
             and the edit would change the file again"
        );
        Ok(self.assumption(&question)? == Assumption::Ran)
    }

    pub fn begin_edit(
        &self,
        found: &Found<'_>,
        after: &[u8],
        accumulates: bool,
        arguments: &Map,
    ) -> Result<(), Diagnostic> {
        let edit = self.turn.sheet.replay.ledger.add(Edit {
            sequence: 0,
            path: digest_bytes(found.path.as_bytes()),
            file: digest(&[found.path.into(), found.machine.as_str().into()]),
            before: digest_bytes(found.content),
            after: digest_bytes(after),
            arguments: digest(&[arguments.clone().into()]),
            accumulates,
            is_made: false,
            is_retried: false,
        });
        self.editing.set(Some(edit));
        self.earlier.borrow_mut().edits.retain(|other| other.path != edit.path || !other.is_made);
        self.secure_change(StepMark::Edit(edit))
    }

    pub fn end_edit(&self, was_made: bool) -> Result<(), Diagnostic> {
        let Some(edit) = self.editing.take() else { return Ok(()) };
        if was_made {
            return self.note_made(&edit);
        }
        self.turn.sheet.replay.ledger.remove(&edit);
        self.note(StepMark::EditRefused(edit.sequence))
    }

    /// It moves to the end of the ledger, where a rival that is still in doubt finds it.
    fn note_made(&self, edit: &Edit) -> Result<(), Diagnostic> {
        let ledger = &self.turn.sheet.replay.ledger;
        self.earlier.borrow_mut().edits.retain(|other| other.path != edit.path);
        let made = ledger.add(Edit { is_made: true, is_retried: false, ..*edit });
        if !edit.is_made {
            ledger.remove(edit);
        }
        self.note(StepMark::Edit(made))
    }

    pub fn earlier_name(&self, subject: &str) -> Option<Name> {
        self.earlier.borrow().names.get(subject).cloned()
    }

    pub fn note_name(&self, subject: &str, name: &str) -> Result<(), Diagnostic> {
        self.secure_change(StepMark::Named { subject: subject.into(), name: name.into() })
    }
}
