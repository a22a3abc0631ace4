//! Events as lines in Ansible's form.

use std::collections::{HashMap, HashSet};

use refit_event::{Status, Stream};
use refit_value::Map;

use super::outcome::{self, host_label};
use super::page::{Page, tone};
use super::words::duration;
use super::{ad_hoc, recap};
use crate::event::{Busy, Origin, Outcome, Place, RecordedEvent};
use crate::options::Options;

/// A heartbeat names this many hosts, and counts the rest.
const HEARTBEAT_HOSTS: usize = 5;

pub struct TextView {
    pub options: Options,
    /// The run folder, as it may be shown.
    pub folder: String,
    /// The tasks of this play. With `strategy: free` or hidden results, a banner comes later or again.
    tasks: HashMap<u64, Banner>,
    last_banner: Option<u64>,
    warned: HashSet<String>,
    /// The module of an ad hoc run.
    module: String,
}

struct Banner {
    title: String,
    origin: Origin,
}

impl TextView {
    pub fn new(options: &Options) -> Self {
        Self {
            options: options.clone(),
            folder: String::new(),
            tasks: HashMap::new(),
            last_banner: None,
            warned: HashSet::new(),
            module: String::new(),
        }
    }

    /// What goes to standard error.
    pub fn complaint(&mut self, event: &RecordedEvent) -> Page {
        let mut page = Page::default();
        match event {
            RecordedEvent::Warning(warning) if self.warned.insert(warning.text.clone()) => {
                page.line(tone::WARNING, &format!("[WARNING]: {}", warning.text));
            }
            RecordedEvent::Error(error) => {
                page.line(tone::FAILED, &format!("[ERROR]: {}", error.text))
            }
            RecordedEvent::Trace(trace) => {
                page.line(tone::DETAIL, &trace.line());
            }
            _ => {}
        }
        page
    }

    /// What goes to standard output.
    pub fn page(&mut self, event: &RecordedEvent) -> Page {
        let mut page = Page::default();
        match (&self.options.ad_hoc, event) {
            (Some(_), RecordedEvent::TaskStarted { module, .. }) => self.module.clone_from(module),
            (Some(style), RecordedEvent::HostFinished(outcome)) => {
                ad_hoc::result(&mut page, outcome, &self.module, style.one_line, &self.options);
            }
            (
                Some(_),
                RecordedEvent::PlayStarted { .. }
                | RecordedEvent::PlayStopped { .. }
                | RecordedEvent::Recap { .. },
            ) => {}
            _ => return self.playbook_page(event),
        }
        page
    }

    fn playbook_page(&mut self, event: &RecordedEvent) -> Page {
        let mut page = Page::default();
        let verbosity = self.options.verbosity;
        match event {
            RecordedEvent::RunResumed { restored, .. } => {
                page.line(tone::PLAIN, &format!("Resuming. Results that are kept: {restored}"));
            }
            RecordedEvent::PlayStarted { play, hosts, .. } => {
                self.tasks.clear();
                page.banner(&if play.is_empty() {
                    "PLAY".into()
                } else {
                    format!("PLAY [{play}]")
                });
                if hosts.is_empty() {
                    page.line(tone::SKIPPED, "skipping: no hosts matched");
                }
            }
            RecordedEvent::TaskStarted { task, task_number, handler, origin, .. } => {
                let kind = if *handler { "RUNNING HANDLER" } else { "TASK" };
                let banner = Banner { title: format!("{kind} [{task}]"), origin: origin.clone() };
                self.tasks.insert(*task_number, banner);
                if self.options.display_ok_hosts && self.options.display_skipped_hosts {
                    self.banner(&mut page, *task_number);
                }
            }
            RecordedEvent::Command { at, command } if verbosity >= 3 => {
                self.about(&mut page, at, tone::DETAIL, &format!("<{}> EXEC ", at.host), command);
            }
            RecordedEvent::Output { at, stream, text } => {
                let style = if *stream == Stream::Stderr { tone::WARNING } else { tone::PLAIN };
                self.about(
                    &mut page,
                    at,
                    style,
                    &format!("{} ", host_label(at)),
                    &format!("{text}\n"),
                );
            }
            RecordedEvent::Progress { at, message, .. } => {
                self.about(&mut page, at, tone::PLAIN, &format!("{} ", host_label(at)), message);
            }
            RecordedEvent::Attachment { at, name, path } => {
                let text = format!("saved {name}: {}/{path}", self.folder);
                self.about(&mut page, at, tone::PLAIN, &format!("{} ", host_label(at)), &text);
            }
            RecordedEvent::Retrying { at, retries_left, result } => {
                self.retry(&mut page, at, *retries_left, result)
            }
            RecordedEvent::ItemFinished(outcome) => self.outcome(&mut page, outcome, true),
            RecordedEvent::HostFinished(outcome) => {
                // A loop's items are already shown, unless all were skipped or the loop broke.
                let told = outcome.items.is_some() && outcome.diagnostic.is_none();
                if !told || matches!(outcome.status, Status::Skipped | Status::Unreachable) {
                    self.outcome(&mut page, outcome, false);
                }
                if outcome.ignored && outcome.went_wrong() {
                    page.line(tone::SKIPPED, "...ignoring");
                }
            }
            RecordedEvent::Included { what, hosts, item }
                if self.options.display_ok_hosts && self.options.display_included_hosts =>
            {
                let item = item.as_ref().map(|it| format!(" => (item={it})")).unwrap_or_default();
                page.line(
                    tone::SKIPPED,
                    &format!("included: {what} for {}{item}", hosts.join(", ")),
                );
            }
            RecordedEvent::PlayStopped { rule, not_attempted } => {
                page.banner("NO MORE HOSTS LEFT");
                stopped(&mut page, tone::FAILED, rule, not_attempted);
            }
            RecordedEvent::Postponed { reason, not_attempted } => {
                page.banner("POSTPONED");
                stopped(&mut page, tone::CHANGED, reason, not_attempted);
            }
            RecordedEvent::Note { verbosity: needed, host, message } if verbosity >= *needed => {
                let host = host.as_ref().map(|host| format!("<{host}> ")).unwrap_or_default();
                let style = if *needed == 0 { tone::PLAIN } else { tone::DETAIL };
                page.line(style, &format!("{host}{message}"));
            }
            RecordedEvent::Heartbeat { busy } => heartbeat(&mut page, busy),
            RecordedEvent::Recap { hosts, stats } => {
                recap::recap(&mut page, hosts);
                if self.options.show_custom_stats && !stats.is_empty() {
                    recap::custom_stats(&mut page, stats);
                }
            }
            _ => {}
        }
        page
    }

    fn banner(&mut self, page: &mut Page, number: u64) {
        if self.last_banner.replace(number) != Some(number)
            && let Some(Banner { title, origin }) = self.tasks.get(&number)
        {
            page.banner(title);
            if let (Some(file), Some(line), 2..) =
                (&origin.file, origin.line, self.options.verbosity)
            {
                page.line(tone::DETAIL, &format!("task path: {file}:{line}"));
            }
        }
    }

    fn about(
        &mut self,
        page: &mut Page,
        at: &Place,
        style: anstyle::Style,
        prefix: &str,
        text: &str,
    ) {
        self.banner(page, at.task_number);
        page.indented(style, prefix, text);
    }

    fn retry(&mut self, page: &mut Page, at: &Place, retries_left: u32, result: &Map) {
        let verbosity = self.options.verbosity;
        let (host, task) = (host_label(at), &at.task);
        let mut text = format!("{host}: {task} ({retries_left} retries left).");
        if verbosity >= 2 {
            let result = outcome::visible(result, verbosity);
            let result = self.options.results.text(result, verbosity >= 3);
            text = format!("{text}Result was: {result}");
        }
        self.banner(page, at.task_number);
        page.line(tone::DETAIL, &format!("FAILED - RETRYING: {text}"));
    }

    fn outcome(&mut self, page: &mut Page, outcome: &Outcome, is_item: bool) {
        match outcome.status {
            Status::Ok if !self.options.display_ok_hosts => return,
            Status::Skipped if !self.options.display_skipped_hosts => return,
            _ => self.banner(page, outcome.at.task_number),
        }
        if let Some(diff) = &outcome.diff {
            outcome::diff(page, diff);
        }
        outcome::status_line(page, outcome, is_item, &self.options);
        if outcome.status == Status::TimedOut || (outcome.went_wrong() && !outcome.ignored) {
            outcome::explanation(page, outcome, &self.folder);
        }
    }
}

fn stopped(page: &mut Page, style: anstyle::Style, reason: &str, not_attempted: &[String]) {
    page.line(style, &format!("stopped: {reason}"));
    if !not_attempted.is_empty() {
        page.line(style, &format!("not attempted: {}", not_attempted.join(", ")));
    }
}

fn heartbeat(page: &mut Page, busy: &[Busy]) {
    for step in busy.iter().take(HEARTBEAT_HOSTS) {
        let Busy { host, task, latest, .. } = step;
        let latest: String = latest.chars().take(120).collect();
        let colon = if latest.is_empty() { "" } else { ": " };
        let text = format!("still running: [{host}] {task} ({}){colon}{latest}", clock(step));
        page.line(tone::DETAIL, &text);
    }
    if busy.len() > HEARTBEAT_HOSTS {
        page.line(tone::DETAIL, &format!("still running: {} more", busy.len() - HEARTBEAT_HOSTS));
    }
}

/// `1m30s`, or `1m30s of 5m00s` when there is a deadline.
pub fn clock(step: &Busy) -> String {
    let limit = step.timeout_ms.map(|limit| format!(" of {}", duration(limit)));
    duration(step.elapsed_ms) + &limit.unwrap_or_default()
}
