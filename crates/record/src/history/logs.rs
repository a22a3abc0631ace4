//! The logs of a run as one text.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};

use indexmap::IndexMap;

use super::{Events, HistoryError, PastRun, unreadable};
use crate::event::{Outcome, Place, RecordedEvent};
use crate::words::harmless;

const LONGEST_READ: u64 = 1 << 20;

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
        Ok(Self { run, filter, events: run.events()?, open: IndexMap::new(), printer })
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
                RecordedEvent::RunResumed { .. } => {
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
        wanted.try_for_each(|log| log.print(self.run, &mut self.printer))
    }

    pub fn printed_anything(&self) -> bool {
        !self.printer.heading.is_empty()
    }

    fn conclude(&mut self, outcome: &Outcome) -> Result<(), HistoryError> {
        if self.filter.failed && !outcome.went_wrong() {
            return Ok(());
        }
        if let Some(log) = self.open.get_mut(&(outcome.at.task_number, outcome.at.host.clone())) {
            log.print(self.run, &mut self.printer)?;
        }
        if outcome.went_wrong() {
            let start = if self.printer.is_mid_line { "\n" } else { "" };
            self.printer.print(&outcome.at, &format!("{start}{}\n", outcome.verdict()))?;
        }
        Ok(())
    }
}

impl Open {
    fn print(&mut self, run: &PastRun, to: &mut Printer<impl Write>) -> Result<(), HistoryError> {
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
        let mut line = Vec::new();
        while reader
            .take(LONGEST_READ)
            .read_until(b'\n', &mut line)
            .map_err(unreadable(&run.path))?
            > 0
        {
            to.print(&self.at, &String::from_utf8_lossy(&line))?;
            line.clear();
        }
        Ok(())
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
