//! The secrets that an event itself gives away, which are learned before it is shown.

use refit_event::secret::{shapes, values};
use refit_event::{Event, Finished};
use refit_value::{Map, Value};

/// `shows_result` says whether more of a result is shown than its outcome. Output has a reader of its own.
pub fn secrets_in(event: &Event<'_>, shows_result: bool) -> Vec<String> {
    let in_result = |result: &Map| {
        if shows_result {
            in_map(result)
        } else {
            result.get("msg").map(in_shown).unwrap_or_default()
        }
    };
    match event {
        Event::Command { line: text, .. }
        | Event::Progress { message: text, .. }
        | Event::Status { message: Some(text), .. }
        | Event::Connection { lost: Some(text), .. }
        | Event::Note { message: text, .. } => in_text(text.as_bytes()),
        Event::Attachment { bytes, .. } => in_text(bytes),
        Event::Conclusion(conclusion) => {
            let mut copy = (*conclusion).clone();
            copy.texts_mut().into_iter().flat_map(|text| in_text(text.as_bytes())).collect()
        }
        Event::Diagnostic(diagnostic) => in_text(diagnostic.message.as_bytes()),
        Event::Retrying { step, result, .. } if !step.no_log => in_result(result),
        Event::ItemFinished(finished) | Event::HostFinished(finished) if !finished.step.no_log => {
            let Finished { result, shown, diffs, .. } = finished;
            let mut found = in_result(result);
            found.extend(shown.iter().flat_map(|shown| in_map(shown)));
            let sides = diffs.iter().flat_map(|diff| [&diff.before, &diff.after, &diff.prepared]);
            found.extend(sides.flat_map(|text| in_text(text.as_bytes())));
            found
        }
        Event::RunFinished { stats, .. } => in_map(stats),
        _ => Vec::new(),
    }
}

fn in_text(text: &[u8]) -> Vec<String> {
    shapes::find(text).into_iter().flat_map(|found| found.secrets).collect()
}

fn in_map(map: &Map) -> Vec<String> {
    let mut found = values::in_data(&map.clone().into());
    found.extend(map.get("msg").into_iter().flat_map(in_shown));
    found
}

/// A message is read by people, so a weak password in it is one all the same.
fn in_shown(message: &Value) -> Vec<String> {
    message.as_str().map_or_else(|| values::in_data(message), |text| in_text(text.as_bytes()))
}
