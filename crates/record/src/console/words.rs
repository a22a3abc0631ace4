//! Values as words for a terminal.

use std::borrow::Cow;
use std::fmt::Write;
use std::time::Duration;

use refit_template::JsonStyle;
use refit_value::Map;
use textwrap::{WordSeparator, WordSplitter};

/// Spells out control characters, so that what a host printed cannot move the cursor, retitle the
/// window or reorder a line. The spelling is JSON's, which keeps JSON valid.
pub fn harmless(text: &str) -> Cow<'_, str> {
    let is_active = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_active) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len() + 16);
    for c in text.replace("\r\n", "\n").chars() {
        match c {
            '\r' => out.push_str("\\r"),
            _ if is_active(c) => _ = write!(out, "\\u{:04x}", u32::from(c)),
            _ => out.push(c),
        }
    }
    out.into()
}

/// `4.2s`, `3m07s` or `2h05m`.
pub fn duration(millis: u64) -> String {
    match millis / 1000 {
        seconds @ 0..10 => format!("{seconds}.{}s", millis % 1000 / 100),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// As [`duration`], for a clock that is running: in whole seconds.
pub(crate) fn elapsed(time: Duration) -> String {
    match time.as_secs() {
        seconds @ 0..10 => format!("{seconds}s"),
        seconds => duration(seconds.saturating_mul(1000)),
    }
}

/// Breaks only at spaces, so that names and paths stay whole.
pub(crate) fn wrap(text: &str, width: usize) -> Vec<String> {
    let options = (textwrap::Options::new(width).break_words(false))
        .word_separator(WordSeparator::AsciiSpace)
        .word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(text, options).into_iter().map(Cow::into_owned).collect()
}

/// JSON as Ansible prints results: sorted keys, and either one line or an indent of four.
pub(crate) fn json(map: &Map, indented: bool) -> String {
    let style = JsonStyle::indented(indented.then(|| "    ".into()));
    JsonStyle { sort_keys: true, ensure_ascii: false, ..style }.dump(&map.clone().into())
}

/// One harmless line of at most `width` characters.
pub(crate) fn fit(text: &str, width: usize) -> String {
    let line = harmless(text).replace(['\n', '\t'], " ");
    if line.chars().count() <= width {
        return line;
    }
    line.chars().take(width.saturating_sub(1)).chain(['…']).collect()
}

/// `web1, web2 and 498 more`: the first name, and as many more as fit in `width`.
pub(crate) fn some_of(names: &[String], width: usize) -> String {
    let mut names: Vec<_> = names.iter().map(String::as_str).collect();
    names.sort_unstable();
    let mut used = 0;
    let fits = |name: &&&str| {
        used += name.chars().count() + ", ".len();
        used <= width
    };
    let shown = names.iter().take_while(fits).count().max(1);
    match names.split_at_checked(shown) {
        Some((shown, left @ [_, ..])) => format!("{} and {} more", shown.join(", "), left.len()),
        _ => names.join(", "),
    }
}
