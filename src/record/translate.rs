//! The parts of an event as the parts of an entry. `no_log` takes effect here.

use std::time::Duration;

use similar::TextDiff;

use super::entry::{Finding, Origin, Outcome, Place};
use super::mask::Masker;
use crate::event::{Diff, Finished, Status, Step};
use crate::map;
use crate::source::{Diagnostic, Position};
use crate::value::Map;

const CENSORED: &str =
    "the output has been hidden due to the fact that 'no_log: true' was specified for this result";
const CENSORED_ITEM: &str = "(censored due to no_log)";
/// After this, a diff is still right but may be longer than it need be.
const DIFF_EFFORT: Duration = Duration::from_secs(2);

pub fn place(play: String, step: &Step) -> Place {
    let item = step.item.as_ref();
    Place {
        play,
        task: step.task.name.clone(),
        task_number: step.task.number,
        host: step.host.to_string(),
        delegate: step.delegate.as_ref().map(ToString::to_string),
        item: item.map(|it| if step.no_log { CENSORED_ITEM.into() } else { it.label.to_string() }),
        item_index: item.map(|it| it.index),
        attempt: step.attempt,
    }
}

pub fn origin(position: Option<&Position>) -> Origin {
    Origin {
        file: position.map(|position| position.path().display().to_string()),
        line: position.map(|position| position.line),
    }
}

pub fn finding(diagnostic: &Diagnostic) -> Finding {
    Finding {
        message: diagnostic.message.clone(),
        origin: origin(diagnostic.position.as_ref()),
        text: format!("{diagnostic:#}"),
    }
}

pub fn result(result: &Map, hidden: bool) -> Map {
    if !hidden {
        return result.clone();
    }
    let changed = result.get("changed").is_some_and(crate::value::Value::is_truthy);
    map! { "censored" => CENSORED, "changed" => changed }
}

pub fn outcome(at: Place, finished: &Finished<'_>, hidden: bool, masker: &Masker) -> Outcome {
    let diffs = if hidden || finished.status == Status::Skipped { &[] } else { finished.diffs };
    let diff: String = diffs.iter().map(|diff| unified(diff, masker)).collect();
    Outcome {
        at,
        origin: origin(finished.step.task.position.as_ref()),
        status: finished.status,
        ignored: finished.ignored,
        elapsed_ms: millis(finished.elapsed),
        items: None,
        log: None,
        result: result(finished.result, hidden),
        shown: finished.shown.filter(|_| !hidden).cloned(),
        diff: Some(diff).filter(|diff| !diff.is_empty()),
        diagnostic: finished.diagnostic.filter(|_| !hidden).map(finding),
        tail: None,
    }
}

pub fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

pub fn strings(texts: &[impl ToString]) -> Vec<String> {
    texts.iter().map(ToString::to_string).collect()
}

/// Masks first, because a diff cuts a secret of several lines apart.
fn unified(diff: &Diff, masker: &Masker) -> String {
    let header = |side: &str| match diff.subject.as_str() {
        "" => side.to_owned(),
        subject => format!("{side}: {subject}"),
    };
    let (before, after) = (masker.text(&diff.before), masker.text(&diff.after));
    if before == after && diff.before != diff.after {
        return format!(
            "--- {}\n+++ {}\nOnly secrets differ.\n",
            header("before"),
            header("after")
        );
    }
    TextDiff::configure()
        .timeout(DIFF_EFFORT)
        .diff_lines(before.as_str(), after.as_str())
        .unified_diff()
        .header(&header("before"), &header("after"))
        .to_string()
}
