//! Makes each edit of a file once, however often the run is resumed.
//!
//! Before the node gets an edit, the journal has the file's digests from before and after it. A
//! resumed run compares those with the file as it is now.

use refit_module::EditedFile;
use refit_value::Map;
use refit_value::source::Diagnostic;

use super::step::StepWriter;
use crate::resume::choices::Assumption;
use crate::resume::format::{Edit, StepNote, digest, digest_bytes};
use crate::resume::history::EditState;

/// Whether the file has an edit that the step made before the run was resumed.
pub fn is_in_place(
    writer: &StepWriter<'_>,
    file: &EditedFile<'_>,
    arguments: &Map,
) -> Result<bool, Diagnostic> {
    let subject = (digest_bytes(file.path.as_bytes()), call_of(file));
    let mut earlier = writer.earlier.borrow().edits.clone();
    // When a task is retried, an idempotent edit is simply made again: the user may have changed
    // it. A plugin's could undo its later edits.
    earlier.retain(|edit| {
        edit.subject() == subject && (edit.accumulates || !edit.is_retried || edit.is_by_plugin)
    });
    if earlier.is_empty() {
        return Ok(false);
    }
    let (content, arguments) = (digest_bytes(file.content), origin(file, arguments));
    let state_of = |edit: &Edit| match writer.journal().edits.state_of(edit, content) {
        EditState::InPlace if edit.is_retried && edit.arguments != arguments => EditState::Unknown,
        EditState::Unknown if !edit.accumulates => EditState::Absent,
        state => state,
    };
    let with = |state| earlier.iter().find(|edit| state_of(edit) == state);
    let edit = match (with(EditState::InPlace), with(EditState::Unknown)) {
        (Some(edit), _) => edit,
        (None, Some(edit)) if is_assumed_made(writer, file.path)? => edit,
        (None, _) => return Ok(false),
    };
    // A plugin's edits keep their order in the log, since each leads to the next.
    if edit.is_by_plugin && edit.is_made {
        return Ok(true);
    }
    note_made(writer, edit).map(|()| true)
}

fn call_of(file: &EditedFile<'_>) -> Option<u64> {
    file.call.map(|call| digest_bytes(call.as_bytes()))
}

fn origin(file: &EditedFile<'_>, arguments: &Map) -> u64 {
    call_of(file).unwrap_or_else(|| digest(&[arguments.clone().into()]))
}

fn is_assumed_made(writer: &StepWriter<'_>, path: &str) -> Result<bool, Diagnostic> {
    let (name, host) = (&writer.task.step.task.name, &writer.task.step.host);
    let question = format!(
        "{path} has the edit of `{name}` on {host}: the file or the task has changed since, \
         and the edit would change the file again"
    );
    Ok(writer.task.assumption(&question)? == Assumption::Ran)
}

pub fn begin(
    writer: &StepWriter<'_>,
    file: &EditedFile<'_>,
    after: &[u8],
    accumulates: bool,
    arguments: &Map,
) -> Result<(), Diagnostic> {
    let edit = writer.journal().edits.add(Edit {
        sequence: 0,
        path: digest_bytes(file.path.as_bytes()),
        file: digest(&[file.path.into(), file.machine.as_str().into()]),
        before: digest_bytes(file.content),
        after: digest_bytes(after),
        arguments: origin(file, arguments),
        accumulates,
        is_made: false,
        is_retried: false,
        is_by_plugin: file.call.is_some(),
    });
    writer.pending_edit.set(Some(edit));
    writer
        .earlier
        .borrow_mut()
        .edits
        .retain(|other| other.subject() != edit.subject() || !other.is_made);
    writer.note_change_and_sync(edit.note())
}

pub fn end(writer: &StepWriter<'_>, was_made: bool) -> Result<(), Diagnostic> {
    let Some(edit) = writer.pending_edit.take() else { return Ok(()) };
    if was_made {
        return note_made(writer, &edit);
    }
    writer.journal().edits.remove(&edit);
    writer.note(StepNote::EditRefused(edit.sequence))
}

/// The edit moves to the end of the log. Another host's unconfirmed edit of the same content then
/// finds it among the later ones, and knows that it was not the one that the node took.
fn note_made(writer: &StepWriter<'_>, edit: &Edit) -> Result<(), Diagnostic> {
    let log = &writer.journal().edits;
    writer.earlier.borrow_mut().edits.retain(|other| other.subject() != edit.subject());
    let made = log.add(Edit { is_made: true, is_retried: false, ..*edit });
    if !edit.is_made {
        log.remove(edit);
    }
    writer.note(made.note())
}
