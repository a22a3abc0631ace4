//! What follows a task's line in the brief views. Hosts with the same text are listed together.

use indexmap::IndexMap;
use refit_event::Status;
use refit_value::{Map, Value};
use textwrap::WordSplitter;

use super::page::{Page, tone};
use super::words::some_of;
use super::{ResultStyle, outcome};
use crate::event::Outcome;

/// The room for host names in front of a message.
pub const LABEL: usize = 24;

#[derive(Default)]
pub struct Held {
    shown: IndexMap<String, Vec<String>>,
    diffs: IndexMap<String, Vec<String>>,
    /// The hosts that failed as an earlier one did.
    failures: IndexMap<String, Vec<String>>,
    pub has_retried: bool,
}

impl Held {
    /// Gives true for a failure that is unlike the earlier ones, which is to be printed at once.
    pub fn take_in(&mut self, outcome: &Outcome, shows_ok: bool, style: ResultStyle) -> bool {
        let is_shown_by_items = outcome.items.is_some() && outcome.diagnostic.is_none();
        if is_shown_by_items && outcome.status != Status::Unreachable {
            return false;
        }
        let (host, item) = (outcome.at.host.clone(), outcome::item_label(&outcome.at));
        if let Some(diff) = &outcome.diff {
            self.diffs.entry(diff.clone()).or_default().push(host.clone());
        }
        if outcome.went_wrong() && !outcome.ignored {
            let cause = format!("{item}{}{:?}", outcome.message(), outcome.tail);
            let Some(others) = self.failures.get_mut(&cause) else {
                self.failures.insert(cause, Vec::new());
                return true;
            };
            others.push(host);
        } else if let Some(shown) = &outcome.shown
            && (shows_ok || outcome.status != Status::Ok)
        {
            self.shown.entry(format!("{item} {}", plainly(shown, style))).or_default().push(host);
        }
        false
    }

    pub fn has_output(&self) -> bool {
        !self.shown.is_empty() || !self.diffs.is_empty()
    }

    pub fn print(&self, page: &mut Page, width: usize) {
        for others in self.failures.values().filter(|others| !others.is_empty()) {
            let text = format!("the same failure on {}", some_of(others, 4 * width));
            let lines =
                textwrap::Options::new(width - 2).word_splitter(WordSplitter::NoHyphenation);
            page.indented(tone::FAILED, "  ", &textwrap::fill(&text, lines));
        }
        for (text, hosts) in &self.shown {
            page.put(tone::DETAIL, &format!("  [{}]", some_of(hosts, LABEL)));
            page.line(tone::PLAIN, &text.replace('\n', "\n  "));
        }
        for (diff, hosts) in &self.diffs {
            page.line(tone::DETAIL, &format!("  [{}]", some_of(hosts, LABEL)));
            outcome::diff(page, diff);
        }
    }
}

/// A mere message needs no JSON around it.
fn plainly(shown: &Map, style: ResultStyle) -> String {
    match shown.get("msg") {
        Some(Value::Str(text))
            if shown.named().all(|(key, _)| matches!(key, "msg" | "changed")) =>
        {
            text.trim_end().to_owned()
        }
        _ => style.text(shown.clone(), true),
    }
}
