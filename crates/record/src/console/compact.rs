//! What scrolls by on a terminal: a line for each task, however many hosts it has, and failures in full.

use std::collections::HashMap;

use refit_event::{Status, Stream};

use super::held::{Held, LABEL};
use super::outcome::{self, host_label, item_label};
use super::page::{Page, tone};
use super::progress::{HostEnding, TaskProgress};
use super::words::{duration, fit};
use super::{live, recap};
use crate::event::{Outcome, Place, RecordedEvent};
use crate::options::Options;

/// As wide as the column of outcomes.
const INDENT: &str = "         ";
const WIDEST: usize = 100;

pub struct CompactView {
    pub options: Options,
    hosts: usize,
    /// The task that the last lines are about.
    heading: Option<String>,
    held: HashMap<String, Held>,
}

impl CompactView {
    pub fn new(options: &Options) -> Self {
        Self { options: options.clone(), hosts: 0, heading: None, held: HashMap::new() }
    }

    /// Gives false for an event that should look as it does in a pipe.
    pub fn add(
        &mut self,
        page: &mut Page,
        event: &RecordedEvent,
        over: &[TaskProgress],
        folder: &str,
    ) -> bool {
        if let RecordedEvent::ItemFinished(outcome) | RecordedEvent::HostFinished(outcome) = event {
            self.outcome(page, outcome, folder);
        }
        over.iter().for_each(|task| self.task(page, task));
        match event {
            RecordedEvent::PlayStarted { play, hosts, .. } => {
                self.hosts = hosts.len();
                page.put(tone::HEADING, &format!("\nPLAY [{play}]"));
                page.line(
                    tone::DETAIL,
                    &match hosts.len() {
                        0 => " no hosts matched".to_owned(),
                        1..=3 => format!(" on {}", hosts.join(", ")),
                        count => format!(" on {count} hosts"),
                    },
                );
            }
            RecordedEvent::Output { at, stream: Stream::Stderr, text } => {
                self.about(page, at, tone::WARNING, text)
            }
            RecordedEvent::Output { at, text, .. }
            | RecordedEvent::Progress { at, message: text, .. } => {
                self.about(page, at, tone::PLAIN, text);
            }
            RecordedEvent::Attachment { at, name, path } => {
                self.about(page, at, tone::PLAIN, &format!("saved {name}: {folder}/{path}"));
            }
            RecordedEvent::Retrying { at, retries_left, .. } => {
                if !std::mem::replace(&mut self.held(at).has_retried, true) {
                    self.about(
                        page,
                        at,
                        tone::DETAIL,
                        &format!("retrying, {retries_left} times at most"),
                    );
                }
            }
            RecordedEvent::Recap { hosts, stats } => {
                recap::compact(page, hosts);
                if self.options.show_custom_stats && !stats.is_empty() {
                    recap::custom_stats(page, stats);
                }
            }
            RecordedEvent::TaskStarted { .. }
            | RecordedEvent::ItemFinished(_)
            | RecordedEvent::HostFinished(_)
            | RecordedEvent::Included { .. } => {}
            _ => return false,
        }
        true
    }

    fn held(&mut self, at: &Place) -> &mut Held {
        self.held.entry(at.task.clone()).or_default()
    }

    fn about(&mut self, page: &mut Page, at: &Place, style: anstyle::Style, text: &str) {
        if self.heading.replace(at.task.clone()).as_ref() != Some(&at.task) {
            page.line(tone::DETAIL, &format!("running  {}", at.task));
        }
        page.indented(style, &format!("  {} ", host_label(at)), &format!("{text}\n"));
    }

    fn outcome(&mut self, page: &mut Page, outcome: &Outcome, folder: &str) {
        let (at, shows_ok) = (&outcome.at, self.options.display_ok_hosts);
        let style = self.options.results;
        if self.held(at).take_in(outcome, shows_ok, style) {
            self.heading = None;
            let word = if outcome.status == Status::Unreachable { "UNREACHABLE" } else { "FAILED" };
            let head = format!("{word} {} {}{}", host_label(at), at.task, item_label(at));
            page.line(tone::FAILED.bold(), &head);
            outcome::in_full(page, outcome, folder, style);
        }
    }

    pub fn task(&mut self, page: &mut Page, task: &TaskProgress) {
        let held = self.held.remove(&task.name).unwrap_or_default();
        let Some(&worst) = task.endings.keys().next() else { return };
        if (worst == HostEnding::Ok && !self.options.display_ok_hosts)
            || (worst == HostEnding::Skipped && !self.options.display_skipped_hosts)
        {
            return;
        }
        self.heading = None;
        let count = |(ending, hosts): (&HostEnding, &Vec<String>)| match &hosts[..] {
            [host]
                if host.len() <= LABEL
                    && !matches!(ending, HostEnding::Ok | HostEnding::Skipped) =>
            {
                format!("{host} {}", ending.word())
            }
            _ => format!("{} {}", hosts.len(), ending.word()),
        };
        let counts: Vec<_> = task.endings.iter().filter(|_| self.hosts > 1).map(count).collect();
        let end = format!("{} {:>6}", counts.join(", "), duration(task.elapsed_ms()));
        let width = live::screen().map_or(WIDEST, |(columns, _)| columns.min(WIDEST));
        let room = width.saturating_sub(INDENT.len() + end.chars().count() + 2).max(20);
        // "unreachable" is too long for the column.
        let word = if worst == HostEnding::Unreachable { HostEnding::Failed } else { worst }.word();
        page.put(worst.style(), &format!("{word:width$}", width = INDENT.len()));
        page.put(tone::PLAIN, &format!("{:room$} ", fit(&task.name, room)));
        page.line(tone::DETAIL, &end);
        held.print(page, width);
    }
}
