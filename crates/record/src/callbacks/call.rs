//! What the callbacks are told of an event or a cue. Masking and `no_log` take effect here.

use refit_event::cue::{Cue, Outline};
use refit_event::{Event, Finished, Status, Step, Tally};
use refit_value::{Map, Text, Value, map};

use crate::diff;
use crate::mask::{MASK, Masker};
use crate::translate::{self, CENSORED_ITEM, Detail};

pub enum Call<'a> {
    Cue(&'a Cue<'a>),
    Retry { step: &'a Step, retries_left: u32, result: &'a Map },
    Result { finished: Finished<'a>, is_item: bool },
    Stats { recap: &'a [(Text, Tally)], stats: &'a Map },
}

impl<'a> Call<'a> {
    pub fn of_event(event: &Event<'a>) -> Option<Self> {
        match *event {
            Event::Retrying { step, retries_left, result } => {
                Some(Self::Retry { step, retries_left, result })
            }
            Event::ItemFinished(finished) => Some(Self::Result { finished, is_item: true }),
            Event::HostFinished(finished) => Some(Self::Result { finished, is_item: false }),
            Event::RunFinished { recap, stats, .. } => Some(Self::Stats { recap: recap?, stats }),
            _ => None,
        }
    }

    /// Whether later calls refer to it.
    pub fn is_context(&self) -> bool {
        matches!(
            self,
            Self::Cue(
                Cue::PlaybookStarted { .. } | Cue::PlayStarted { .. } | Cue::TaskStarted { .. }
            )
        )
    }

    /// The plugins' methods that it leads to, in order.
    pub fn methods(&self) -> Vec<&'static str> {
        vec![match self {
            Self::Cue(Cue::PlaybookStarted { .. }) => "v2_playbook_on_start",
            Self::Cue(Cue::PlayStarted { .. }) => "v2_playbook_on_play_start",
            Self::Cue(Cue::TaskStarted { task, .. }) if task.is_handler => {
                "v2_playbook_on_handler_task_start"
            }
            Self::Cue(Cue::TaskStarted { .. }) => "v2_playbook_on_task_start",
            Self::Cue(Cue::HostStarted { .. }) => "v2_runner_on_start",
            Self::Cue(Cue::Included { .. }) => "v2_playbook_on_include",
            Self::Cue(Cue::NoHostsLeft) => "v2_playbook_on_no_hosts_remaining",
            Self::Retry { .. } => "v2_runner_retry",
            Self::Stats { .. } => "v2_playbook_on_stats",
            Self::Cue(Cue::IncludeChosen(finished)) => {
                return result_methods(finished, finished.step.item.is_some());
            }
            Self::Result { finished, is_item } => return result_methods(finished, *is_item),
        }]
    }

    pub fn message(&self, masker: &Masker) -> Map {
        let (kind, fields) = match self {
            Self::Cue(Cue::PlaybookStarted { index, plays }) => {
                let plays = plays.iter().map(|(name, outline)| named(name, outline, masker));
                ("playbook", map! { "index" => *index, "plays" => plays.collect::<Value>() })
            }
            Self::Cue(Cue::PlayStarted { name, outline }) => ("play", named(name, outline, masker)),
            Self::Cue(Cue::TaskStarted { task, outline }) => {
                ("task", named(&task.name, outline, masker).with("number", task.number))
            }
            Self::Cue(Cue::HostStarted { task, host }) => {
                ("host", map! { "number" => task.number, "host" => *host })
            }
            Self::Cue(Cue::Included { task_number, what, hosts, label }) => {
                let hosts: Value = hosts.iter().collect();
                let fields = map! { "number" => *task_number, "what" => *what, "hosts" => hosts };
                ("include", fields.with("label", label.map(|label| masker.label(label))))
            }
            Self::Cue(Cue::NoHostsLeft) => ("signal", Map::new()),
            Self::Retry { step, retries_left, result } => {
                let result = visible(step, result, masker)
                    .with("attempts", step.attempt)
                    .with("retries", step.attempt + retries_left);
                ("result", about(step, Status::Failed, result))
            }
            Self::Cue(Cue::IncludeChosen(finished)) | Self::Result { finished, .. } => {
                let fields = about(finished.step, finished.status, result(finished, masker));
                ("result", fields.with("ignored", finished.ignored))
            }
            Self::Stats { recap, stats } => {
                let tally = |tally: &Tally| Value::from_serde(tally).unwrap_or_default();
                let hosts: Map = recap.iter().map(|(host, it)| (host, tally(it))).collect();
                ("stats", map! { "hosts" => hosts, "custom" => masker.map(stats, MASK) })
            }
        };
        fields.with("subject", kind).with("methods", self.methods())
    }
}

pub fn outlined(outline: &Outline, masker: &Masker) -> Map {
    outline.names.clone().with("values", masker.map(&outline.values, MASK))
}

fn named(name: &str, outline: &Outline, masker: &Masker) -> Map {
    outlined(outline, masker).with("name", masker.name(name))
}

fn result_methods(finished: &Finished<'_>, is_item: bool) -> Vec<&'static str> {
    let method = match (is_item, finished.status) {
        (true, Status::Ok | Status::Changed) => "v2_runner_item_on_ok",
        (true, Status::Skipped) => "v2_runner_item_on_skipped",
        (true, _) => "v2_runner_item_on_failed",
        (false, Status::Ok | Status::Changed) => "v2_runner_on_ok",
        (false, Status::Skipped) => "v2_runner_on_skipped",
        (false, Status::Unreachable) => "v2_runner_on_unreachable",
        (false, Status::Failed | Status::TimedOut) => "v2_runner_on_failed",
    };
    if has_diff(finished) { vec!["v2_on_file_diff", method] } else { vec![method] }
}

fn has_diff(finished: &Finished<'_>) -> bool {
    matches!(finished.status, Status::Ok | Status::Changed)
        && !finished.diffs.is_empty()
        && !finished.step.no_log
}

fn about(step: &Step, status: Status, result: Map) -> Map {
    map! {
        "number" => step.task.number,
        "host" => &step.host,
        "delegate" => step.delegate.as_ref(),
        "status" => Value::from_serde(&status).unwrap_or_default(),
        "result" => result,
    }
}

fn visible(step: &Step, result: &Map, masker: &Masker) -> Map {
    let detail = if step.no_log { Detail::Hidden } else { Detail::Whole };
    let mut result = masker.map(&translate::result(result, detail), MASK);
    // The method says how it ended.
    let is_inner = |key: &str| matches!(key, "failed" | "skipped") || key.starts_with("_ansible_");
    result.retain(|key, _| !key.as_str().is_some_and(is_inner));
    result.with("_ansible_no_log", step.no_log)
}

/// A result with the keys by which Ansible tells callbacks how to show it.
fn result(finished: &Finished<'_>, masker: &Masker) -> Map {
    let step = finished.step;
    let mut result = visible(step, finished.result, masker);
    if step.no_log {
        // Without these, a callback takes the loop's summary for one more result.
        let items = finished.result.get("results").and_then(Value::as_list);
        let hidden = |item: &Value| Some(visible(step, item.as_map()?, masker));
        if let Some(items) = items {
            result.set("results", items.iter().filter_map(hidden).collect::<Value>());
        }
        if step.item.is_some() {
            result.set("_ansible_item_label", CENSORED_ITEM);
        }
        return result;
    }
    if let Some(item) = &step.item {
        result.extend(masker.map(&map! { "_ansible_item_label" => &item.label }, MASK));
    }
    if finished.shown.is_some() {
        result.set("_ansible_verbose_always", true);
    }
    if step.task.gathers_facts {
        result.set("_ansible_verbose_override", true);
    }
    if has_diff(finished) {
        let diffs = finished.diffs.iter().map(|it| diff::for_callback(it, masker));
        result.set("diff", diffs.collect::<Value>());
    }
    result
}
