//! Finds secrets in text by their shape, line by line.
//!
//! [`tokens`] need no name, [`assignments`] have a secret's name before them, and [`keys`] are
//! in base64. A [`Reader`] remembers what earlier lines have begun.

mod assignments;
mod extent;
mod joint;
mod keys;
mod named;
#[cfg(test)]
mod tests;
mod tokens;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use refit_value::source::is_secret_name;
use regex::bytes::{Regex, RegexBuilder};

use super::looks;

/// A line with no match holds no shape. Nearly all output is passed over by this one search.
static HINT: LazyLock<Regex> =
    LazyLock::new(|| pattern(&[assignments::hints(), keys::hints(), tokens::hints()].join("|")));
static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[\d;]*[mK]"));
/// Commands that print a secret and nothing else.
static PRINTS_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\bget secrets?[ /].*(?:jsonpath|template|jq|yq).*\.data\b|\bcerts certificate-key\b|\bwg gen(?:key|psk)\b|\bget-login-password\b|\bprint-(?:access|identity)-token\b|\bvault (?:kv get|read) .*-field\b",
    )
});

fn pattern(text: &str) -> Regex {
    RegexBuilder::new(text).unicode(false).build().expect("the pattern is valid")
}

/// A stretch of text to hide, and the values to mask wherever else they turn up.
#[derive(Clone, Debug)]
pub struct Found {
    pub range: Range<usize>,
    pub secrets: Vec<String>,
}

pub fn find(text: &[u8]) -> Vec<Found> {
    Reader::default().read(text)
}

/// Whether the output of this command is a secret, whatever it looks like.
pub fn prints_secret(command: &str) -> bool {
    let is_one_pipeline = !command.trim().contains(['\n', ';', '&']);
    is_one_pipeline && PRINTS_SECRET.is_match(command.as_bytes())
}

/// A secret as it is written, and as a program would read it.
pub fn readings(written: &str) -> Vec<String> {
    let mut readings = vec![written.to_owned()];
    if written.contains('\\') {
        readings.extend(serde_json::from_str(&format!("\"{written}\"")).ok());
    }
    if written.contains('\'') {
        readings.push(written.replace(r#"'"'"'"#, "'").replace(r"'\''", "'").replace("''", "'"));
    }
    if let Ok(Cow::Owned(decoded)) = percent_decode_str(written).decode_utf8() {
        readings.push(decoded);
    }
    if let Some(decoded) = looks::decoded_text(written) {
        // Basic authentication.
        let login = decoded.split_once(':').filter(|_| !decoded.trim().contains([' ', '\n', '"']));
        readings.extend(login.map(|(_, password)| password.to_owned()));
        readings.push(decoded);
    }
    readings.dedup();
    readings
}

#[derive(Clone, Default)]
pub struct Reader {
    is_all_secret: bool,
    /// What comes next goes on with a line that was cut.
    is_mid_line: bool,
    /// The cut went through a secret.
    is_mid_secret: bool,
    keys: keys::State,
    assignments: assignments::State,
}

impl Reader {
    /// For text of which every line is a secret.
    pub fn of_secret() -> Self {
        Self { is_all_secret: true, ..Self::default() }
    }

    /// Reads whole lines, or the end of the text.
    pub fn read(&mut self, text: &[u8]) -> Vec<Found> {
        let (mut found, mut at) = (Vec::new(), 0);
        while at < text.len() {
            if self.is_idle() {
                let Some(hint) = HINT.shortest_match_at(text, at) else { break };
                at += memchr::memrchr2(b'\n', b'\r', &text[at..hint]).map_or(0, |end| end + 1);
            }
            let end = memchr::memchr2(b'\n', b'\r', &text[at..]).map_or(text.len(), |it| at + it);
            let shifted = |it: Found| Found { range: it.range.start + at..it.range.end + at, ..it };
            found.extend(self.line(&text[at..end]).0.into_iter().map(shifted));
            at = end + if text[end..].starts_with(b"\r\n") { 2 } else { 1 };
        }
        found
    }

    /// Looks at a line that has not ended. Gives what is certain, and where the part begins that
    /// more text may turn into a secret.
    pub fn peek(&self, text: &[u8]) -> (Vec<Found>, usize) {
        let mut undecided = tokens::undecided_from(text).min(keys::undecided_from(text));
        if self.is_idle() && !HINT.is_match(text) {
            return (Vec::new(), undecided);
        }
        let (mut found, begun) = self.clone().line(text);
        undecided = undecided.min(begun);
        found.sort_by_key(|found| found.range.end);
        while let Some(last) =
            found.pop_if(|it| it.range.end > undecided || it.range.end == text.len())
        {
            undecided = undecided.min(last.range.start);
        }
        (found, undecided)
    }

    /// Reads the start of a line that is too long to wait for.
    pub fn read_start(&mut self, text: &[u8]) -> Vec<Found> {
        let found = self.line(text).0;
        self.is_mid_line = true;
        self.is_mid_secret = found.iter().any(|found| found.range.end == text.len());
        found
    }

    fn is_idle(&self) -> bool {
        !self.is_all_secret
            && !self.is_mid_line
            && self.keys.is_idle()
            && self.assignments.is_idle()
    }

    /// Gives what it finds, and where a value begins that may go on. Colours are read past.
    fn line(&mut self, text: &[u8]) -> (Vec<Found>, usize) {
        if !text.contains(&0x1b) {
            let line = self.plain_line(text);
            return (line.found, line.undecided);
        }
        let mut is_colour = vec![false; text.len()];
        COLOUR.find_iter(text).for_each(|colour| is_colour[colour.range()].fill(true));
        let places: Vec<_> = (0..text.len()).filter(|at| !is_colour[*at]).collect();
        let plain: Vec<_> = places.iter().map(|at| text[*at]).collect();
        let place = |at: usize| places.get(at).copied().unwrap_or(text.len());
        let line = self.plain_line(&plain);
        let found = line.found.into_iter().map(|Found { range, secrets }| Found {
            range: place(range.start)..place(range.end - 1) + 1,
            secrets,
        });
        (found.collect(), place(line.undecided))
    }

    fn plain_line<'a>(&mut self, text: &'a [u8]) -> Line<'a> {
        let is_whole = !std::mem::take(&mut self.is_mid_line);
        let mut line = Line { text, is_whole, found: Vec::new(), undecided: text.len() };
        if std::mem::take(&mut self.is_mid_secret) {
            line.hide(extent::word(text, 0));
        }
        if self.is_all_secret {
            let all = extent::trimmed(text, 0..text.len());
            let value = line.at(&all);
            if looks::is_weak(&value) && !looks::is_prose(&value) {
                line.secret(all);
            } else {
                line.take(all);
            }
        }
        self.keys.read(&mut line);
        tokens::read(&mut line);
        self.assignments.read(&mut line);
        line
    }
}

struct Line<'a> {
    text: &'a [u8],
    /// It has its beginning.
    is_whole: bool,
    found: Vec<Found>,
    /// Where a value begins that runs to the end of the text, and so may go on.
    undecided: usize,
}

impl<'a> Line<'a> {
    fn at(&self, range: &Range<usize>) -> Cow<'a, str> {
        String::from_utf8_lossy(&self.text[range.clone()])
    }

    fn indent(&self) -> usize {
        self.text.len() - self.text.trim_ascii_start().len()
    }

    fn secret(&mut self, range: Range<usize>) {
        let value = self.at(&range);
        // A mistake that is learned spoils all other output.
        let is_example = looks::is_word(&value) && is_secret_name(&value);
        let secrets =
            if is_example || looks::is_code(&value) { Vec::new() } else { readings(&value) };
        self.found.push(Found { range, secrets });
    }

    /// Hides it here, and learns nothing from it.
    fn hide(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.found.push(Found { range, secrets: Vec::new() });
        }
    }

    /// Hides it, and learns it unless it is the kind of text that other output is made of.
    fn take(&mut self, range: Range<usize>) {
        if looks::is_credential(&self.at(&range)) { self.secret(range) } else { self.hide(range) }
    }

    /// Notes a place where a secret may stand, and gives its text unless it plainly is none.
    fn candidate(&mut self, range: &Range<usize>) -> Option<Cow<'a, str>> {
        let value = self.at(range);
        let may_go_on = self.text[range.end..].iter().all(|byte| b" \\\"',;&)]}".contains(byte));
        // Dots that show progress are not held up.
        if may_go_on
            && !looks::is_rule(&value)
            && (range.end == self.text.len() || !self.text.ends_with(b" "))
        {
            self.undecided = self.undecided.min(range.start);
        }
        let is_none =
            looks::is_trivial(&value) || looks::is_placeholder(&value) || looks::is_public(&value);
        (!is_none).then_some(value)
    }
}
