//! The edits of all hosts, by file. Several hosts may share a file, so whether one host's edit is
//! in the file also depends on what the others found there later.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::resume::format::Edit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EditState {
    InPlace,
    Absent,
    Unknown,
}

pub struct EditLog(Mutex<Edits>);

#[derive(Default)]
struct Edits {
    last_sequence: u64,
    /// Each list is in the order of the sequence numbers.
    by_file: HashMap<u64, Vec<Edit>>,
}

impl EditLog {
    pub fn new(mut earlier: Vec<Edit>) -> Self {
        earlier.sort_by_key(|edit| edit.sequence);
        let mut edits = Edits::default();
        for edit in earlier {
            edits.last_sequence = edit.sequence;
            edits.by_file.entry(edit.file).or_default().push(edit);
        }
        Self(Mutex::new(edits))
    }

    /// Returns the edit with its new sequence number.
    pub fn add(&self, edit: Edit) -> Edit {
        let mut edits = self.0.lock();
        edits.last_sequence += 1;
        let edit = Edit { sequence: edits.last_sequence, ..edit };
        edits.by_file.entry(edit.file).or_default().push(edit);
        edit
    }

    pub fn remove(&self, edit: &Edit) {
        if let Some(edits) = self.0.lock().by_file.get_mut(&edit.file)
            && let Ok(index) = edits.binary_search_by_key(&edit.sequence, |it| it.sequence)
        {
            edits.remove(index);
        }
    }

    /// Whether a file whose digest is now `content` has the edit.
    pub fn state_of(&self, edit: &Edit, content: u64) -> EditState {
        let edits = self.0.lock();
        let all = edits.by_file.get(&edit.file).map_or(&[][..], Vec::as_slice);
        state_of(edit, content, &all[all.partition_point(|it| it.sequence <= edit.sequence)..])
    }
}

fn state_of(edit: &Edit, content: u64, later: &[Edit]) -> EditState {
    let was_seen = |wanted| content == wanted || later.iter().any(|it| it.before == wanted);
    if !edit.is_made && later.first().is_none_or(|next| next.before != edit.after) {
        // The node never confirmed it. If several edits expect the same original file, only one of
        // them can have succeeded.
        let mut rivals = later.iter().filter(|it| it.before == edit.before);
        if rivals.any(|it| it.is_made || (it.after != edit.after && was_seen(it.after))) {
            return EditState::Absent;
        }
        if !was_seen(edit.after) {
            return if content == edit.before { EditState::Absent } else { EditState::Unknown };
        }
    }
    if !edit.is_retried && !edit.is_by_plugin {
        return EditState::InPlace;
    }
    // It was made, but a `rescue`, the user or the plugin's earlier steps may have undone it. It is
    // still there if the run's own later edits lead from it to the file as it is now.
    let mut latest = edit.after;
    for next in later {
        if next.before == latest && latest != content && (next.is_made || was_seen(next.after)) {
            latest = next.after;
        }
    }
    match () {
        () if content == edit.before => EditState::Absent,
        () if content == latest => EditState::InPlace,
        () => EditState::Unknown,
    }
}
