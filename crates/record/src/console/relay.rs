//! The console beside callback plugins.

use std::io;
use std::os::fd::AsFd;

use refit_config::ResultFormat;

use super::page::{Page, tone};
use super::{Console, live, write_all};
use crate::event::RecordedEvent;
use crate::options::Format;

impl Console {
    pub fn is_coloured(&self) -> bool {
        self.stdout_coloured
    }

    /// Says whether a stdout callback takes the place of the console's own lines.
    pub fn set_replaced(&mut self, is_replaced: bool) {
        self.is_replaced = is_replaced;
        if is_replaced {
            self.compact = None;
        }
    }

    pub fn show_results_as_yaml(&mut self) {
        self.view.options.results.format = ResultFormat::Yaml;
        if let Some(compact) = &mut self.compact {
            compact.options.results.format = ResultFormat::Yaml;
        }
    }

    /// Prints what the callbacks printed. It keeps its control characters, which carry colours and
    /// ansible-runner's events.
    pub fn relay(&mut self, stdout: &str, stderr: &str) {
        if !self.is_replaced && !stdout.is_empty() {
            let mut page = Page::default();
            page.put(tone::PLAIN, &anstream::adapter::strip_str(stdout).to_string());
            self.keep_copy(&page);
        }
        // A line for each of an upgrade's thousands of tasks would bury its board.
        let has_board = self.board.as_ref().is_some_and(|board| !board.is_over());
        match self.options.format {
            _ if stdout.is_empty() => {}
            Format::Json => self.print_aside(stdout),
            Format::Text if has_board && !live::is_under_runner() => {}
            Format::Text => self.print(stdout),
        }
        if !stderr.is_empty() {
            self.print_aside(stderr);
        }
    }

    /// Whether a stdout callback, and not the console, is to show this event.
    pub(super) fn leaves_to_callback(&self, event: &RecordedEvent) -> bool {
        self.is_replaced && (self.board.is_none() || matches!(event, RecordedEvent::Recap { .. }))
    }

    /// Prints what no callback is told, and a person still needs, such as a module's question.
    pub(super) fn show_beside_callback(&mut self, event: &RecordedEvent, page: Page) {
        if let RecordedEvent::ItemFinished(outcome) | RecordedEvent::HostFinished(outcome) = event
            && let Some(fault) = outcome.diagnostic.as_ref().filter(|_| !outcome.ignored)
        {
            // The result has the message, but not the line of the playbook.
            let mut page = Page::default();
            page.line(tone::FAILED, &format!("[ERROR]: {}", fault.text));
            self.print_aside(&page.render(self.stderr_coloured));
        }
        let is_vital = match event {
            RecordedEvent::ItemFinished(it) | RecordedEvent::HostFinished(it) => it.went_wrong(),
            RecordedEvent::Recap { .. } => true,
            _ => false,
        };
        if is_vital {
            self.withheld = page;
            return;
        }
        let is_needed = match event {
            RecordedEvent::PlayStopped { not_attempted, .. } => !not_attempted.is_empty(),
            RecordedEvent::RunResumed { .. }
            | RecordedEvent::Output { .. }
            | RecordedEvent::Progress { .. }
            | RecordedEvent::Attachment { .. }
            | RecordedEvent::Postponed { .. }
            | RecordedEvent::Note { .. }
            | RecordedEvent::Heartbeat { .. } => true,
            _ => false,
        };
        if is_needed && !page.is_empty() {
            self.print_aside(&page.render(self.stderr_coloured));
        }
    }

    /// Prints a failure or the recap after all, if the stdout callback failed at it.
    pub fn settle_withheld(&mut self, was_missed: bool) {
        let page = std::mem::take(&mut self.withheld);
        if was_missed && !page.is_empty() {
            self.print_aside(&page.render(self.stderr_coloured));
        }
    }

    pub(super) fn print_aside(&mut self, text: &str) {
        self.erase();
        self.last_spoke = std::time::Instant::now();
        _ = write_all(io::stderr().as_fd(), text.as_bytes());
    }
}
