//! The lines that scroll by: when what was changed on which host, what took long, and what failed.

use std::collections::HashMap;

use anstyle::Style;
use refit_event::{Status, Stream};

use super::state::{Board, Kind, News, Row, first_line, step_name};
use super::{INDENT, timed};
use crate::console::ResultStyle;
use crate::console::held::{Held, LABEL};
use crate::console::outcome::{self, host_label, item_label};
use crate::console::page::{Page, tone};
use crate::console::progress::{HostEnding, Progress, TaskProgress};
use crate::console::words::{duration, elapsed, some_of};
use crate::event::{Outcome, RecordedEvent};
use crate::options::Options;

/// A task that changes nothing gets a line only if it takes this long.
const SLOW_MS: u64 = 2000;
/// How much of a failed program's output is shown, when the task is not the user's.
const LAST_LINES: usize = 5;
/// The room for the names of a batch's hosts.
const BATCH: usize = 120;
const WIDTH: usize = 80;

#[derive(Default)]
pub struct Log {
    shows_ok: bool,
    is_check: bool,
    progress: Progress,
    held: HashMap<String, Held>,
    play: String,
    /// After the first, a play is named only once it has something to say.
    is_play_due: bool,
    /// The names of the files that the current task has attached.
    files: Vec<String>,
    /// The failures of which only the first line was shown, unless a conclusion tells the rest.
    abridged: Vec<(String, String)>,
    has_failed: bool,
    has_concluded: bool,
}

impl Log {
    pub fn new(options: &Options, is_check: bool) -> Self {
        Self { shows_ok: options.display_ok_hosts, is_check, ..Self::default() }
    }

    /// Gives false for an event that should look as it does in any other play.
    pub fn add(
        &mut self,
        page: &mut Page,
        event: &RecordedEvent,
        board: &Board,
        folder: &str,
    ) -> bool {
        if let RecordedEvent::ItemFinished(outcome) | RecordedEvent::HostFinished(outcome) = event {
            self.outcome(page, outcome, board.kind_of(&outcome.at), folder);
        }
        for task in self.progress.follow(event) {
            self.task(page, &task);
            self.saved(page);
        }
        match event {
            RecordedEvent::PlayStarted { play, hosts, .. } => {
                if !hosts.is_empty() && *play != self.play {
                    let is_first = std::mem::replace(&mut self.play, play.clone()).is_empty();
                    self.is_play_due = true;
                    if is_first {
                        page.line(tone::PLAIN, "");
                        self.name_play(page);
                    }
                }
            }
            RecordedEvent::Progress { at, message, transient: false } => {
                self.say(page, tone::PLAIN, &format!("{} {message}", host_label(at)));
            }
            RecordedEvent::Output { at, stream, text } => {
                let style = if *stream == Stream::Stderr { tone::WARNING } else { tone::PLAIN };
                self.say(page, style, &format!("{} {text}", host_label(at)));
            }
            RecordedEvent::Attachment { name, .. } => self.files.push(name.clone()),
            RecordedEvent::PlayStopped { rule, not_attempted } => {
                self.stopped(page, Some(rule.as_str()).filter(|_| !self.has_failed), not_attempted);
            }
            RecordedEvent::Postponed { reason, not_attempted } => {
                self.stopped(page, Some(reason), not_attempted);
            }
            RecordedEvent::Note { verbosity: 0, .. } => {
                self.name_play(page);
                return false;
            }
            RecordedEvent::Conclusion(_) => {
                self.has_concluded = true;
                return false;
            }
            RecordedEvent::Recap { .. } => {
                self.unabridged(page);
                return false;
            }
            RecordedEvent::TaskStarted { .. }
            | RecordedEvent::Progress { .. }
            | RecordedEvent::Retrying { .. }
            | RecordedEvent::ItemFinished(_)
            | RecordedEvent::HostFinished(_)
            | RecordedEvent::Included { .. } => {}
            _ => return false,
        }
        true
    }

    pub fn tell(&mut self, page: &mut Page, news: &News, board: &Board) {
        let left = || board.time_left().map(|left| format!("; {left}")).unwrap_or_default();
        let (style, text) = match news {
            News::Title(title) => (tone::HEADING, format!("{title}{}", left())),
            News::Begun(hosts) => (tone::HEADING, format!("[{}] begun", some_of(hosts, BATCH))),
            News::Done(hosts) => {
                let row = hosts.first().and_then(|host| board.rows.get(host));
                let took = row.and_then(Row::elapsed).unwrap_or_default();
                let version = (row.map(|row| &row.version))
                    .filter(|it| {
                        !it.is_empty() && hosts.iter().all(|host| board.rows[host].version == **it)
                    })
                    .map(|version| format!(", at {version}"));
                let (hosts, version) = (some_of(hosts, BATCH), version.unwrap_or_default());
                (tone::OK, format!("[{hosts}] done in {}{version}{}", elapsed(took), left()))
            }
            News::Lost { host, reason } => {
                (tone::UNREACHABLE, format!("[{host}] CONNECTION LOST: {reason}"))
            }
            News::Back { host, after } => {
                (tone::OK, format!("[{host}] the connection is back after {}", elapsed(*after)))
            }
        };
        self.say(page, style, &text);
    }

    pub fn say(&mut self, page: &mut Page, style: Style, text: &str) {
        self.name_play(page);
        timed(page, style, text);
    }

    fn name_play(&mut self, page: &mut Page) {
        if std::mem::take(&mut self.is_play_due) {
            page.line(tone::HEADING, &format!("PLAY [{}]", self.play));
        }
    }

    fn outcome(&mut self, page: &mut Page, outcome: &Outcome, kind: Kind, folder: &str) {
        let (at, is_mistake) = (&outcome.at, outcome.diagnostic.is_some());
        if (kind == Kind::Stop && self.has_failed && !is_mistake)
            || !self.held.entry(at.task.clone()).or_default().take_in(
                outcome,
                self.shows_ok,
                ResultStyle::default(),
            )
        {
            return;
        }
        self.has_failed = true;
        let word = if outcome.status == Status::Unreachable { "UNREACHABLE" } else { "FAILED" };
        let head = format!("{} {word} {}{}", host_label(at), step_name(&at.task), item_label(at));
        if kind.is_own() || is_mistake {
            self.say(page, tone::FAILED.bold(), &head);
            return outcome::explanation(page, outcome, folder);
        }
        let message = outcome.message();
        self.say(page, tone::FAILED, &format!("{head}\n{}", first_line(&message)));
        if let (Kind::BundledBuiltin, Some(file), Some(line)) =
            (kind, &outcome.origin.file, outcome.origin.line)
        {
            page.line(tone::DETAIL, &format!("{INDENT}task: {file}:{line}"));
        }
        // A module that returns how a program ended leaves the explaining to that program.
        let is_quoted = outcome.status == Status::Failed
            && ["rc", "stdout"].into_iter().all(|key| outcome.result.get(key).is_some());
        if let Some(tail) = outcome.tail.as_ref().filter(|_| is_quoted) {
            let lines = tail.lines().skip(tail.lines().count().saturating_sub(LAST_LINES));
            lines.for_each(|line| page.line(tone::PLAIN, &format!("{INDENT}| {line}")));
        }
        if message.trim().contains('\n') {
            self.abridged.push((head, message));
        }
    }

    fn unabridged(&mut self, page: &mut Page) {
        for (head, message) in self.abridged.iter().filter(|_| !self.has_concluded) {
            page.line(tone::FAILED.bold(), &format!("\n{head}"));
            page.indented(tone::FAILED, "  ", message);
        }
    }

    fn task(&mut self, page: &mut Page, task: &TaskProgress) {
        let held = self.held.remove(&task.name).unwrap_or_default();
        let took = Some(task.elapsed_ms()).filter(|took| *took >= 1000);
        let took = took.map(|took| format!(" in {}", duration(took))).unwrap_or_default();
        let name = step_name(&task.name);
        let mut is_ok_news = held.has_output() || (self.shows_ok && task.elapsed_ms() >= SLOW_MS);
        for (&ending, hosts) in &task.endings {
            let how = match ending {
                HostEnding::Ignored => "failed, which is ignored".to_owned(),
                HostEnding::Changed if self.is_check => "would change".to_owned(),
                HostEnding::Changed => format!("changed{took}"),
                HostEnding::Ok if is_ok_news => format!("ok{took}"),
                _ => continue,
            };
            is_ok_news = false;
            let style = if ending == HostEnding::Ignored { ending.style() } else { tone::PLAIN };
            self.say(page, style, &format!("[{}] {name}: {how}", some_of(hosts, LABEL)));
        }
        held.print(page, WIDTH);
    }

    fn saved(&mut self, page: &mut Page) {
        let what = match &std::mem::take(&mut self.files)[..] {
            [] => return,
            [name] => name.clone(),
            names => format!("{} files", names.len()),
        };
        self.say(page, tone::DETAIL, &format!("saved {what} among the run folder's logs"));
    }

    fn stopped(&mut self, page: &mut Page, reason: Option<&str>, not_attempted: &[String]) {
        if let Some(reason) = reason {
            self.say(page, tone::CHANGED, &format!("stopped: {reason}"));
        }
        if !not_attempted.is_empty() {
            let hosts = some_of(not_attempted, 2 * WIDTH);
            self.say(page, tone::PLAIN, &format!("not attempted: {hosts}"));
        }
    }
}
