//! Converts the parts of an `Event` into those of a `RecordedEvent`. `no_log` takes effect here.

use std::time::Duration;

use refit_event::{Finished, Status, Step};
use refit_value::map;
use refit_value::source::{Diagnostic, Position};
use refit_value::{Map, Value};

use super::diff::unified;
use super::event::{Finding, Origin, Outcome, Place};
use super::mask::Masker;

const CENSORED: &str =
    "the output has been hidden due to the fact that 'no_log: true' was specified for this result";
pub const CENSORED_ITEM: &str = "(censored due to no_log)";
/// What is kept of a result. The rest is data, which only the journal has, or output, which the log has.
const OUTCOME: [&str; 16] = [
    "assertion",
    "attempts",
    "censored",
    "changed",
    "failed",
    "false_condition",
    "interrupted",
    "msg",
    "output_truncated",
    "rc",
    "skip_reason",
    "skipped",
    "skipped_reason",
    "timedout",
    "unreachable",
    "warnings",
];

pub fn place(play: String, step: &Step, masker: &Masker) -> Place {
    let item = step.item.as_ref();
    Place {
        play,
        task: step.task.name.clone(),
        task_number: step.task.number,
        host: step.host.to_string(),
        delegate: step.delegate.as_ref().map(ToString::to_string),
        item: item
            .map(|it| if step.no_log { CENSORED_ITEM.into() } else { masker.label(&it.label) }),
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

/// How much of a result an event has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Hidden,
    Outcome,
    /// For the console alone.
    Whole,
}

pub fn result(result: &Map, detail: Detail) -> Map {
    match detail {
        Detail::Hidden => {
            let changed = result.get("changed").is_some_and(Value::is_truthy);
            map! { "censored" => CENSORED, "changed" => changed }
        }
        Detail::Outcome => {
            // An HTTP status, but not all of a service's properties.
            let is_status = |key, value: &Value| key == "status" && matches!(value, Value::Int(_));
            let kept =
                result.named().filter(|(key, it)| OUTCOME.contains(key) || is_status(*key, it));
            kept.map(|(key, value)| (key, value.clone())).collect()
        }
        Detail::Whole => without_diffs(result),
    }
}

/// A diff is shown only by [`unified`], which also masks the secrets that it replaces.
fn without_diffs(result: &Map) -> Map {
    let mut result = result.clone();
    result.take("diff");
    if let Some(Value::List(items)) = result.get("results") {
        let items = items.iter().map(|item| match item {
            Value::Map(item) => without_diffs(item).into(),
            other => other.clone(),
        });
        let items: Value = items.collect();
        result.set("results", items);
    }
    result
}

/// What a failed module says that it printed, where no log has that.
pub fn unlogged_output(result: &Map, masker: &Masker) -> Option<String> {
    let streams = ["stdout", "module_stdout", "stderr", "module_stderr"].into_iter();
    let texts: Vec<_> =
        streams.filter_map(|key| Some(masker.text(result.get(key)?.as_str()?))).collect();
    Some(texts.join("\n")).filter(|text| !text.trim().is_empty())
}

pub fn outcome(at: Place, finished: &Finished<'_>, detail: Detail, masker: &Masker) -> Outcome {
    let hidden = detail == Detail::Hidden;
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
        result: result(finished.result, detail),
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
