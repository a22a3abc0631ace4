//! A run's outcome, gathered from its masked events, in the forms that other systems read.

mod case;
mod json;
mod junit;
mod markdown;
mod prometheus;
mod verdict;

use std::collections::HashMap;

use case::Case;
use chrono::{DateTime, Utc};
use indexmap::{IndexMap, IndexSet};
use refit_engine::Slice;
use refit_event::Status;
use refit_event::conclusion::Conclusion;
use verdict::Verdict;

use super::event::{HostTally, Line, Place, RecordedEvent};
use super::words::duration;

pub struct Digest {
    pub errors: Vec<String>,
    pub slice: Option<Slice>,
    /// Absent if the run never started.
    run: Option<String>,
    playbooks: Vec<String>,
    check: bool,
    started: DateTime<Utc>,
    finished: DateTime<Utc>,
    exit_code: u8,
    /// By task number and host.
    cases: IndexMap<(u64, String), Case>,
    recap: Option<Vec<HostTally>>,
    warnings: IndexSet<String>,
    /// Why the plays ended early.
    stopped: Option<String>,
    not_attempted: Vec<String>,
    conclusion: Option<Conclusion>,
}

#[derive(Default, serde::Serialize)]
struct HostCounts {
    ok: usize,
    changed: usize,
    failed: usize,
    unreachable: usize,
    not_attempted: usize,
}

impl Digest {
    pub fn new(playbooks: Vec<String>, check: bool, started: DateTime<Utc>, exit_code: u8) -> Self {
        Self {
            errors: Vec::new(),
            slice: None,
            run: None,
            playbooks,
            check,
            started,
            finished: Utc::now(),
            exit_code,
            cases: IndexMap::new(),
            recap: None,
            warnings: IndexSet::new(),
            stopped: None,
            not_attempted: Vec::new(),
            conclusion: None,
        }
    }

    pub fn add(&mut self, Line { run, event, .. }: Line) {
        match event {
            RecordedEvent::RunStarted { playbooks, check, .. } => {
                (self.run, self.playbooks, self.check) = (Some(run), playbooks, check);
            }
            RecordedEvent::RunResumed { .. } => self.resume(),
            RecordedEvent::StepStarted { at, .. } => _ = self.case(&at),
            RecordedEvent::ItemFinished(outcome) => self.case(&outcome.at).describe(&outcome),
            RecordedEvent::HostFinished(outcome) => self.case(&outcome.at).finish(&outcome),
            RecordedEvent::PlayStopped { rule: reason, not_attempted }
            | RecordedEvent::Postponed { reason, not_attempted } => {
                (self.stopped, self.not_attempted) = (Some(reason), not_attempted);
            }
            RecordedEvent::Error(error) => self.errors.push(error.text),
            RecordedEvent::Warning(warning) => _ = self.warnings.insert(warning.message),
            RecordedEvent::Conclusion(conclusion) => self.conclusion = Some(conclusion),
            RecordedEvent::Recap { hosts, .. } => self.recap = Some(hosts),
            _ => {}
        }
    }

    /// Only the recap tells which failures were rescued: all of a host's but the last that it counts.
    pub fn close(&mut self) {
        let Some(recap) = &self.recap else { return };
        let mut counted: HashMap<_, _> =
            recap.iter().map(|it| (&it.host, it.tally.failed + it.tally.unreachable)).collect();
        for case in self.cases.values_mut().rev().filter(|case| case.is_failure) {
            if let Some(left) = counted.get_mut(&case.host) {
                case.is_failure = *left > 0;
                *left = left.saturating_sub(1);
            }
        }
    }

    /// What stopped the run before is no part of its outcome now.
    fn resume(&mut self) {
        self.cases.retain(|_, case| case.status.is_some());
        (self.errors, self.not_attempted) = (Vec::new(), Vec::new());
        (self.recap, self.stopped, self.conclusion) = (None, None, None);
    }

    fn case(&mut self, at: &Place) -> &mut Case {
        let new = || Case::new(at);
        let case = self.cases.entry((at.task_number, at.host.clone())).or_insert_with(new);
        // A resumed run tries a failed task again.
        if case.status.is_some() {
            *case = new();
        }
        case
    }

    fn verdict(&self) -> Verdict {
        Verdict::of(self.exit_code, self.run.is_some(), self.recap.is_some())
    }

    fn elapsed_ms(&self) -> u64 {
        (self.finished - self.started).num_milliseconds().try_into().unwrap_or(0)
    }

    fn failures(&self) -> impl Iterator<Item = &Case> {
        self.cases.values().filter(|case| case.is_failure)
    }

    fn changes(&self) -> impl Iterator<Item = &Case> {
        self.cases.values().filter(|case| case.status == Some(Status::Changed))
    }

    /// Each host counts once, by the worst that happened to it.
    fn hosts(&self) -> HostCounts {
        let mut counts = HostCounts { not_attempted: self.not_attempted.len(), ..<_>::default() };
        let waiting: IndexSet<_> = self.not_attempted.iter().collect();
        for found in self.recap.iter().flatten().filter(|it| !waiting.contains(&it.host)) {
            *match found.tally {
                tally if tally.unreachable > 0 => &mut counts.unreachable,
                tally if tally.failed > 0 => &mut counts.failed,
                tally if tally.changed > 0 => &mut counts.changed,
                _ => &mut counts.ok,
            } += 1;
        }
        counts
    }

    /// Such as `site.yml (check, slice 2/5)`.
    fn subject(&self) -> String {
        let name =
            if self.playbooks.is_empty() { "refit".into() } else { self.playbooks.join(" ") };
        let slice = self.slice.map(|slice| format!("slice {slice}"));
        let notes: Vec<_> =
            self.check.then(|| "check".to_owned()).into_iter().chain(slice).collect();
        if notes.is_empty() { name } else { format!("{name} ({})", notes.join(", ")) }
    }

    /// Such as `failed after 3m07s`.
    fn ending(&self) -> String {
        let (phrase, took) = (self.verdict().phrase(), duration(self.elapsed_ms()));
        if self.run.is_some() { format!("{phrase} after {took}") } else { phrase.to_owned() }
    }
}

impl HostCounts {
    fn named(&self) -> [(&'static str, usize); 5] {
        [
            ("ok", self.ok),
            ("changed", self.changed),
            ("failed", self.failed),
            ("unreachable", self.unreachable),
            ("not_attempted", self.not_attempted),
        ]
    }
}

/// The start of a text that may be megabytes long.
fn shortened(text: &str, most: usize) -> String {
    let text = super::words::harmless(text.trim_end());
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into_owned(),
    }
}
