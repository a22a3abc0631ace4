//! The logs of a run as one text.

use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};

use indexmap::IndexMap;
use refit_event::conclusion::Conclusion;

use super::{Events, HistoryError, PastRun, RunState, unreadable};
use crate::conclusion_text;
use crate::event::{Outcome, Place, RecordedEvent};
use crate::words::harmless;

const LONGEST_READ: u64 = 1 << 20;
/// How much is printed below a conclusion, which must stay in sight.
const BRIEF_LINES: usize = 15;
const BRIEF_FAILURES: usize = 5;

#[derive(Default)]
pub struct Filter {
    /// Any of these; all if there are none.
    pub hosts: Vec<glob::Pattern>,
    /// Part of a task's name, in any case.
    pub task: Option<String>,
    pub failed: bool,
}

impl Filter {
    fn admits(&self, at: &Place) -> bool {
        let is_host = |host: &glob::Pattern| host.as_str() == at.host || host.matches(&at.host);
        (self.hosts.is_empty() || self.hosts.iter().any(is_host))
            && self
                .task
                .as_ref()
                .is_none_or(|it| at.task.to_lowercase().contains(&it.to_lowercase()))
    }
}

pub struct LogReader<'a, W> {
    run: &'a PastRun,
    filter: Filter,
    events: Events,
    /// The logs whose task has not ended, by task number and host.
    open: IndexMap<(u64, String), Open>,
    printer: Printer<W>,
    /// Present once the conclusion is printed.
    brief: Option<Brief>,
    /// The conclusion among the events that have been read.
    late: Option<Conclusion>,
}

#[derive(Default)]
struct Brief {
    /// The messages that have been printed. A `rescue` often repeats one.
    told: HashSet<String>,
    left_out: usize,
    /// The files that tasks saved, such as diagnostics.
    saved: Vec<String>,
}

struct Open {
    at: Place,
    name: String,
    /// Opened only when it is first read, because thousands may be waiting.
    reader: Option<BufReader<File>>,
    is_lost: bool,
}

struct Printer<W> {
    out: W,
    heading: String,
    is_mid_line: bool,
    is_resumed: bool,
}

impl<'a, W: Write> LogReader<'a, W> {
    pub fn new(run: &'a PastRun, filter: Filter, out: W) -> Result<Self, HistoryError> {
        let printer =
            Printer { out, heading: String::new(), is_mid_line: false, is_resumed: false };
        let (events, open) = (run.events()?, IndexMap::new());
        let mut reader = Self { run, filter, events, open, printer, brief: None, late: None };
        if reader.wants_conclusion()
            && run.summary()?.outcome != RunState::Ok
            && let Some(conclusion) = run.conclusion()?
        {
            reader.printer.write(&conclusion_text(&conclusion))?;
            // It stands for a heading, so that a gap follows it.
            reader.printer.heading = conclusion.headline;
            reader.brief = Some(Brief::default());
        }
        Ok(reader)
    }

    /// Whoever names a host or a task wants its whole log instead.
    fn wants_conclusion(&self) -> bool {
        let Filter { hosts, task, failed } = &self.filter;
        *failed && hosts.is_empty() && task.is_none() && self.brief.is_none()
    }

    /// Prints what is left to say once the run has ended, or is no longer followed.
    pub fn finish(&mut self) -> Result<(), HistoryError> {
        let text = match self.brief.take() {
            Some(brief) => brief.ending(self.run),
            // It was still running when it was opened.
            None if self.wants_conclusion() && self.run.summary()?.outcome != RunState::Ok => self
                .late
                .as_ref()
                .map(|it| format!("\n{}", conclusion_text(it)))
                .unwrap_or_default(),
            None => String::new(),
        };
        self.printer.write(&text)?;
        self.printer.out.flush().map_err(HistoryError::Output)
    }

    /// Prints what is new since the last call: the tasks that ended, then those that are running.
    pub fn catch_up(&mut self) -> Result<(), HistoryError> {
        while let Some(line) = self.events.read()? {
            match line.event {
                RecordedEvent::LogOpened { at, log } if self.filter.admits(&at) => {
                    let key = (at.task_number, at.host.clone());
                    self.open.insert(key, Open { at, name: log, reader: None, is_lost: false });
                }
                RecordedEvent::ItemFinished(outcome) if self.filter.admits(&outcome.at) => {
                    self.conclude(&outcome)?;
                }
                RecordedEvent::HostFinished(outcome) if self.filter.admits(&outcome.at) => {
                    self.conclude(&outcome)?;
                    self.open.shift_remove(&(outcome.at.task_number, outcome.at.host));
                }
                RecordedEvent::Attachment { path, .. } => {
                    self.brief.iter_mut().for_each(|brief| brief.saved.push(path.clone()));
                }
                RecordedEvent::Conclusion(conclusion) => self.late = Some(conclusion),
                RecordedEvent::RunResumed { .. } => {
                    self.late = None;
                    self.print_unfinished()?;
                    self.open.clear();
                    self.printer.is_resumed = true;
                }
                _ => {}
            }
        }
        self.print_unfinished()?;
        self.printer.out.flush().map_err(HistoryError::Output)
    }

    fn print_unfinished(&mut self) -> Result<(), HistoryError> {
        let mut wanted = self.open.values_mut().filter(|_| !self.filter.failed);
        wanted.try_for_each(|log| log.print(self.run, &mut self.printer, None))
    }

    pub fn printed_anything(&self) -> bool {
        !self.printer.heading.is_empty()
    }

    fn conclude(&mut self, outcome: &Outcome) -> Result<(), HistoryError> {
        if self.filter.failed && !outcome.went_wrong() {
            return Ok(());
        }
        if self.brief.as_mut().is_some_and(|brief| !brief.admits(outcome)) {
            return Ok(());
        }
        if let Some(log) = self.open.get_mut(&(outcome.at.task_number, outcome.at.host.clone())) {
            log.print(self.run, &mut self.printer, self.brief.as_ref().map(|_| BRIEF_LINES))?;
        }
        if outcome.went_wrong() {
            let start = if self.printer.is_mid_line { "\n" } else { "" };
            self.printer.print(&outcome.at, &format!("{start}{}\n", outcome.verdict()))?;
        }
        Ok(())
    }
}

impl Brief {
    fn admits(&mut self, outcome: &Outcome) -> bool {
        if outcome.ignored || !self.told.insert(outcome.message()) {
            return false;
        }
        self.left_out = self.told.len().saturating_sub(BRIEF_FAILURES);
        self.left_out == 0
    }

    fn ending(&self, run: &PastRun) -> String {
        let mut lines = Vec::new();
        if !self.saved.is_empty() {
            lines.push(format!("\n==> Saved in {} <==", run.path.display()));
            lines.extend(self.saved.iter().take(BRIEF_LINES).cloned());
            let more = self.saved.len().saturating_sub(BRIEF_LINES);
            lines.extend((more > 0).then(|| format!("and {more} more")));
        }
        lines.extend((self.left_out > 0).then(|| format!("\n{} more failures.", self.left_out)));
        if !self.told.is_empty() {
            lines.push("\nAdd --host '*' for every failure with its whole log.".to_owned());
        }
        lines.into_iter().map(|line| line + "\n").collect()
    }
}

impl Open {
    /// Prints what is new in the log, or only the `last` lines of that.
    fn print(
        &mut self,
        run: &PastRun,
        to: &mut Printer<impl Write>,
        last: Option<usize>,
    ) -> Result<(), HistoryError> {
        let reader = match &mut self.reader {
            Some(reader) => reader,
            None if self.is_lost => return Ok(()),
            none => match run.open(&self.name) {
                Ok(file) => none.insert(BufReader::new(file)),
                // A log that a power cut has lost must not hide the others.
                Err(error) => {
                    self.is_lost = true;
                    return to.print(&self.at, &format!("[{error}]\n"));
                }
            },
        };
        let (mut line, mut tail, mut skipped) = (Vec::new(), VecDeque::new(), 0_usize);
        while reader
            .take(LONGEST_READ)
            .read_until(b'\n', &mut line)
            .map_err(unreadable(&run.path))?
            > 0
        {
            let text = String::from_utf8_lossy(&line);
            match last {
                None => to.print(&self.at, &text)?,
                Some(most) => {
                    tail.push_back(text.into_owned());
                    skipped += usize::from(tail.len() > most && tail.pop_front().is_some());
                }
            }
            line.clear();
        }
        if skipped > 0 {
            to.print(&self.at, &format!("[{skipped} earlier lines are in {}]\n", self.name))?;
        }
        tail.iter().try_for_each(|text| to.print(&self.at, text))
    }
}

impl<W: Write> Printer<W> {
    fn print(&mut self, at: &Place, text: &str) -> Result<(), HistoryError> {
        let Place { host, task, task_number, .. } = at;
        let resumed = if self.is_resumed { ", resumed" } else { "" };
        let heading = format!("==> [{host}] {task} (task {task_number}{resumed}) <==\n");
        if heading != self.heading {
            let gap = usize::from(self.is_mid_line) + usize::from(!self.heading.is_empty());
            self.write(&("\n".repeat(gap) + &heading))?;
            self.heading = heading;
        }
        self.is_mid_line = !text.ends_with('\n');
        self.write(text)
    }

    fn write(&mut self, text: &str) -> Result<(), HistoryError> {
        self.out.write_all(harmless(text).as_bytes()).map_err(HistoryError::Output)
    }
}
