//! How a task or an item ended on a host.

use refit_event::Status;
use refit_value::{Map, Value};

use super::ResultStyle;
use super::page::{Page, tone};
use super::words::duration;
use crate::event::{Outcome, Place};
use crate::options::Options;

/// Failure messages are cut here; the result line above has all of it.
const MESSAGE_LINES: usize = 40;

pub fn host_label(at: &Place) -> String {
    match &at.delegate {
        Some(delegate) if *delegate != at.host => format!("[{} -> {delegate}]", at.host),
        _ => format!("[{}]", at.host),
    }
}

pub fn item_label(at: &Place) -> String {
    at.item.as_ref().map(|item| format!(" (item={item})")).unwrap_or_default()
}

/// The line that scripts written for Ansible look for.
pub fn status_line(page: &mut Page, outcome: &Outcome, is_item: bool, options: &Options) {
    let host = host_label(&outcome.at);
    let item = outcome.at.item.as_ref().filter(|_| is_item).map(|item| format!("(item={item})"));
    let (style, word) = match outcome.status {
        Status::Ok => (tone::OK, "ok"),
        Status::Changed => (tone::CHANGED, "changed"),
        Status::Skipped => (tone::SKIPPED, "skipping"),
        Status::Failed | Status::TimedOut => (tone::FAILED, "FAILED!"),
        Status::Unreachable => (tone::UNREACHABLE, "UNREACHABLE!"),
    };
    let head = match (outcome.went_wrong(), item) {
        (true, Some(item)) => format!("failed: {host} {item}"),
        (true, None) => format!("fatal: {host}: {word}"),
        (false, Some(item)) if outcome.status == Status::Skipped => {
            format!("{word}: {host} => {item} ")
        }
        (false, Some(item)) => format!("{word}: {host} => {item}"),
        (false, None) => format!("{word}: {host}"),
    };
    let verbosity = options.verbosity;
    let result = match &outcome.shown {
        Some(shown) => shown.clone(),
        None if verbosity > 0 || outcome.went_wrong() => visible(&outcome.result, verbosity),
        None => return page.line(style, &head),
    };
    let text = options.results.text(result, outcome.shown.is_some() || verbosity >= 3);
    page.line(style, &format!("{head} => {text}"));
}

/// A result without the keys that Ansible leaves out.
pub fn visible(result: &Map, verbosity: u8) -> Map {
    let mut result = result.clone();
    let detail: &[&str] = if verbosity < 3 { &["invocation", "diff", "exception"] } else { &[] };
    for key in ["failed", "skipped", "warnings", "deprecations"].iter().chain(detail) {
        result.take(key);
    }
    result
}

pub fn diff(page: &mut Page, diff: &str) {
    for line in diff.lines() {
        let style = match line.as_bytes().first() {
            Some(b'+') => tone::OK,
            Some(b'-') => tone::FAILED,
            Some(b'@') => tone::SKIPPED,
            _ => tone::PLAIN,
        };
        page.line(style, line);
    }
    page.line(tone::PLAIN, "");
}

/// The failure again, for a person: why, where, and what was printed last.
pub fn explanation(page: &mut Page, outcome: &Outcome, folder: &str) {
    explain(page, outcome, folder, MESSAGE_LINES);
}

/// A failure that has no status line: its explanation, and the rest of its result.
pub fn in_full(page: &mut Page, outcome: &Outcome, folder: &str, style: ResultStyle) {
    explain(page, outcome, folder, usize::MAX);
    let mut rest = visible(&outcome.result, 0);
    let told = ["msg", "changed", "unreachable", "start", "end", "delta"];
    for key in told.iter().chain(&["stdout_lines", "stderr_lines"]) {
        rest.take(key);
    }
    for stream in ["stdout", "stderr"] {
        if outcome.tail.is_some() || rest.get(stream).is_some_and(|text| !text.is_truthy()) {
            rest.take(stream);
        }
    }
    if !rest.is_empty() {
        page.line(tone::DETAIL, &format!("  result: {}", style.text(rest, false)));
    }
}

fn explain(page: &mut Page, outcome: &Outcome, folder: &str, most_lines: usize) {
    if outcome.status == Status::TimedOut {
        page.line(tone::FAILED, &format!("  timed out after {}", duration(outcome.elapsed_ms)));
    }
    if let Some(diagnostic) = &outcome.diagnostic {
        page.indented(tone::FAILED, "  ", &diagnostic.text);
    } else {
        let message = outcome.result.get("msg").map(Value::to_string).unwrap_or_default();
        message.lines().take(most_lines).for_each(|line| page.indented(tone::FAILED, "  ", line));
        if let (Some(file), Some(line)) = (&outcome.origin.file, outcome.origin.line) {
            page.line(tone::DETAIL, &format!("  task: {file}:{line}"));
        }
    }
    if let Some(tail) = &outcome.tail {
        page.indented(tone::PLAIN, "  | ", tail);
    }
    if let Some(log) = &outcome.log {
        page.line(tone::DETAIL, &format!("  log: {folder}/{log}"));
    }
}
