//! What the page's script is given.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexSet;
use refit_event::Status;
use refit_event::conclusion::Conclusion;
use serde::Serialize;

use super::excerpt::excerpt;
use crate::event::{HostTally, Line, Outcome, Place, RecordedEvent};
use crate::history::{HistoryError, PastRun, Summary, unreadable};
use crate::words::{harmless, json};

/// How much of a log the page holds.
const LOG_BYTES: usize = 64 << 10;
const FAILED_LOG_BYTES: usize = 512 << 10;
/// Once the page holds this much output, only failures get more than a short excerpt.
const PAGE_BYTES: usize = 48 << 20;
const GLIMPSE_BYTES: usize = 256;

#[derive(Serialize)]
pub struct Report {
    pub run: Summary,
    /// The runs that were merged into this one.
    pub parts: Vec<Summary>,
    /// Why they do not add up to a whole run.
    pub gap: Option<String>,
    /// One at most for each run.
    pub conclusions: Vec<Conclusion>,
    pub hosts: IndexSet<String>,
    pub tasks: BTreeMap<u64, Task>,
    pub results: Vec<Row>,
    pub errors: Vec<String>,
    pub warnings: IndexSet<String>,
    pub recap: Vec<HostTally>,
    /// When the run was resumed.
    pub resumptions: Vec<u64>,
    /// How long it waited to be resumed. That may be a week, so times on the page leave it out.
    #[serde(skip)]
    paused: u64,
    #[serde(skip)]
    pending: HashMap<(u64, String), Row>,
    /// When the latest event happened.
    #[serde(skip)]
    latest: u64,
    #[serde(skip)]
    output_bytes: usize,
    #[serde(skip)]
    most_output_bytes: usize,
}

#[derive(Serialize)]
pub struct Task {
    pub name: String,
    pub play: String,
    pub source: String,
}

/// A task on a host. Times are milliseconds since the run began.
#[derive(Serialize)]
pub struct Row {
    pub task: u64,
    pub host: usize,
    /// Absent if the task never ended.
    pub status: Option<Status>,
    pub ignored: bool,
    /// It went wrong or never ended, and the run has been resumed past it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub superseded: bool,
    pub start: u64,
    pub end: u64,
    /// Why it failed, with its last output.
    pub cause: String,
    pub output: String,
    #[serde(skip)]
    pub files: Vec<String>,
}

impl Report {
    pub fn new(run: Summary) -> Self {
        Self {
            run,
            parts: Vec::new(),
            gap: None,
            conclusions: Vec::new(),
            hosts: IndexSet::new(),
            tasks: BTreeMap::new(),
            results: Vec::new(),
            errors: Vec::new(),
            warnings: IndexSet::new(),
            recap: Vec::new(),
            resumptions: Vec::new(),
            paused: 0,
            pending: HashMap::new(),
            latest: 0,
            output_bytes: 0,
            most_output_bytes: PAGE_BYTES,
        }
    }

    /// `runs` is how many share the page.
    pub fn read(run: &PastRun, runs: usize) -> Result<Self, HistoryError> {
        let mut report = Self { most_output_bytes: PAGE_BYTES / runs, ..Self::new(run.summary()?) };
        let mut events = run.events()?;
        while let Some(line) = events.read()? {
            report.add(run, line);
        }
        report.run.elapsed_ms = report.run.elapsed_ms.saturating_sub(report.paused);
        for (_, row) in std::mem::take(&mut report.pending) {
            report.finish(run, Row { end: report.run.elapsed_ms, ..row });
        }
        report.results.sort_by_key(|row| (row.task, row.host));
        for tries in report.results.chunk_by_mut(|a, b| (a.task, a.host) == (b.task, b.host)) {
            let earlier = tries.iter_mut().rev().skip(1);
            earlier.for_each(|row| row.superseded |= !row.cause.is_empty());
        }
        Ok(report)
    }

    fn add(&mut self, run: &PastRun, Line { time, event, .. }: Line) {
        let now = u64::try_from((time - self.run.started).num_milliseconds()).unwrap_or(0);
        let (before, now) = (self.latest, now.saturating_sub(self.paused));
        // These may come from a resumed run that is still loading.
        if !matches!(
            event,
            RecordedEvent::Warning(_) | RecordedEvent::Note { .. } | RecordedEvent::Trace(_)
        ) {
            self.latest = now;
        }
        match event {
            RecordedEvent::RunResumed { .. } => {
                self.paused += now.saturating_sub(before);
                self.latest = before;
                self.resumptions.push(before);
                (self.errors, self.recap, self.conclusions) = <_>::default();
                for (_, row) in std::mem::take(&mut self.pending) {
                    self.finish(run, Row { end: before, superseded: true, ..row });
                }
            }
            RecordedEvent::PlayStarted { hosts, .. } => self.hosts.extend(hosts),
            RecordedEvent::TaskStarted { play, task, task_number, origin, .. } => {
                let source = origin.file.zip(origin.line).map(|(file, at)| format!("{file}:{at}"));
                let task = Task { name: task, play, source: source.unwrap_or_default() };
                self.tasks.insert(task_number, task);
            }
            RecordedEvent::StepStarted { at, .. } => _ = self.row(&at, now),
            RecordedEvent::LogOpened { at, log: path }
            | RecordedEvent::Attachment { at, path, .. } => {
                self.row(&at, now).files.push(path);
            }
            RecordedEvent::ItemFinished(outcome) => self.row(&outcome.at, now).describe(&outcome),
            RecordedEvent::HostFinished(outcome) => {
                self.row(&outcome.at, now).describe(&outcome);
                if let Some(row) = self.pending.remove(&(outcome.at.task_number, outcome.at.host)) {
                    let (status, ignored) = (Some(outcome.status), outcome.ignored);
                    self.finish(run, Row { status, ignored, end: now, ..row });
                }
            }
            RecordedEvent::PlayStopped { rule, not_attempted } => {
                let left = not_attempted.len();
                self.errors
                    .push(format!("The play stopped with {left} hosts not attempted: {rule}"));
            }
            RecordedEvent::Postponed { reason, .. } => {
                self.errors.push(format!("Postponed: {reason}"))
            }
            RecordedEvent::Error(error) => self.errors.push(error.text),
            RecordedEvent::Warning(warning) => _ = self.warnings.insert(warning.text),
            RecordedEvent::Conclusion(mut conclusion) => {
                conclusion.texts_mut().into_iter().for_each(|it| *it = harmless(it).into_owned());
                self.conclusions = vec![conclusion];
            }
            RecordedEvent::Recap { hosts, .. } => self.recap = hosts,
            _ => {}
        }
    }

    fn row(&mut self, at: &Place, now: u64) -> &mut Row {
        self.pending.entry((at.task_number, at.host.clone())).or_insert_with(|| Row {
            task: at.task_number,
            host: self.hosts.insert_full(at.host.clone()).0,
            status: None,
            ignored: false,
            superseded: false,
            start: now,
            end: now,
            cause: String::new(),
            output: String::new(),
            files: Vec::new(),
        })
    }

    fn finish(&mut self, run: &PastRun, mut row: Row) {
        let is_full = self.output_bytes > self.most_output_bytes;
        let limit = match (row.status.is_none_or(Status::is_failure), is_full) {
            (true, false) => FAILED_LOG_BYTES,
            (false, false) => LOG_BYTES,
            (true, true) => GLIMPSE_BYTES * 16,
            (false, true) => GLIMPSE_BYTES,
        };
        for name in &row.files {
            let read = |file| excerpt(&file, limit, name).map_err(unreadable(&run.path));
            row.output += &run.open(name).and_then(read).unwrap_or_else(|it| format!("[{it}]\n"));
        }
        row.output = harmless(&row.output).into_owned();
        row.cause = harmless(&row.cause).into_owned();
        self.output_bytes += row.output.len();
        self.results.push(row);
    }
}

impl Row {
    fn describe(&mut self, outcome: &Outcome) {
        if outcome.went_wrong() && self.cause.is_empty() {
            self.cause = lines([Some(outcome.verdict()), outcome.tail.clone()]);
        }
        let shown = outcome.shown.as_ref().map(|shown| json(shown, true));
        let has_more =
            outcome.at.item.is_some() || (shown.is_none() && !outcome.message().is_empty());
        self.output += &lines([has_more.then(|| outcome.verdict()), shown, outcome.diff.clone()]);
    }
}

fn lines<const N: usize>(parts: [Option<String>; N]) -> String {
    parts.into_iter().flatten().map(|part| part + "\n").collect()
}
