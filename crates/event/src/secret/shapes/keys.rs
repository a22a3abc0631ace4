//! Private keys in PEM, and base64 of anything that holds a secret.

use std::ops::Range;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::bytes::Regex;

use super::{Found, Line, Reader, extent, pattern};
use crate::secret::looks;

/// No word is this long, and few lines of base64 are shorter.
const LONG_RUN: usize = 16;
/// Where `base64` and `openssl` wrap their lines.
const WIDTHS: [usize; 2] = [64, 76];
const KUBECONFIG: &[u8] = b"apiVersion: v1\nclusters:";

static ARMOUR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"-+ ?(?:BEGIN [\w ]*(?:PRIVATE KEY|Static key)[\w ]*|END [\w ]+)-+|^Private-Lines: \d+",
    )
});
static RUN: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z0-9+/]+={0,2}"));
static LONG: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{}={{0,2}}", hints())));

/// Matches a long run of base64.
pub fn hints() -> String {
    format!("[A-Za-z0-9+/]{{{LONG_RUN},}}")
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum State {
    #[default]
    Outside,
    /// After the line that begins a key.
    Key,
    /// In wrapped base64 that has shown a secret.
    Wrapped,
}

impl State {
    pub fn is_idle(self) -> bool {
        self == Self::Outside
    }

    pub fn read(&mut self, line: &mut Line<'_>) {
        if *self == Self::Wrapped {
            let all = extent::trimmed(line.text, 0..line.text.len());
            let is_base64 = runs(&RUN, line.text, all.clone()).next() == Some(all.clone());
            if !is_base64 || !WIDTHS.contains(&all.len()) {
                *self = Self::Outside;
            }
            if is_base64 {
                return line.hide(all);
            }
        }
        let mut at = 0;
        for armour in ARMOUR.find_iter(line.text) {
            self.read_part(line, at..armour.start());
            let ends = line.at(&armour.range()).contains("END ");
            (*self, at) = (if ends { Self::Outside } else { Self::Key }, armour.end());
        }
        let has_body = self.read_part(line, at..line.text.len());
        // Headers such as `Proc-Type: 4,ENCRYPTED` come before the body. A key may be cut short.
        let rest = line.text.trim_ascii();
        let is_header = rest.is_empty() || (rest[0].is_ascii_uppercase() && rest.contains(&b':'));
        if *self == Self::Key && at == 0 && !has_body && !is_header {
            *self = Self::Outside;
        }
    }

    /// Returns whether it is part of a key.
    fn read_part(&mut self, line: &mut Line<'_>, part: Range<usize>) -> bool {
        let (is_key, mut has_body) = (*self == Self::Key, false);
        let whole = extent::trimmed(line.text, part.clone());
        for run in runs(if is_key { &RUN } else { &LONG }, line.text, part) {
            if !is_key {
                self.read_encoded(line, run);
            } else if run.len() >= LONG_RUN && !looks::is_ordinary(&line.at(&run)) {
                line.secret(run);
                has_body = true;
            } else if has_body || run == whole {
                // The last line is as short as it happens to be.
                line.take(run);
                has_body = true;
            } else if run.end == line.text.len() {
                line.undecided = line.undecided.min(run.start);
            }
        }
        has_body
    }

    fn read_encoded(&mut self, line: &mut Line<'_>, run: Range<usize>) {
        let whole_groups = &line.text[run.start..run.end - run.len() % 4];
        let decoded = (run.len() >= LONG_RUN).then(|| BASE64_STANDARD.decode(whole_groups).ok());
        let is_text = |bytes: &Vec<u8>| {
            bytes.iter().take(LONG_RUN).all(|it| it.is_ascii_graphic() || it.is_ascii_whitespace())
        };
        let Some(decoded) = decoded.flatten().filter(is_text) else { return };
        let mut inside = Reader::default();
        let found = inside.read(&decoded);
        if found.is_empty() && inside.keys.is_idle() && !decoded.starts_with(KUBECONFIG) {
            return;
        }
        let is_wrapped = WIDTHS.contains(&run.len()) && run.end == line.text.len();
        // A line of it may end in the middle of a secret.
        let whole = found.into_iter().filter(|it| !is_wrapped || it.range.end < decoded.len());
        line.found.push(Found { range: run, secrets: whole.flat_map(|it| it.secrets).collect() });
        if is_wrapped {
            *self = Self::Wrapped;
        }
    }
}

fn runs<'a>(
    kind: &'a Regex,
    text: &'a [u8],
    part: Range<usize>,
) -> impl Iterator<Item = Range<usize>> + 'a {
    let found = kind.find_iter(&text[part.clone()]);
    let placed = found.map(move |run| run.start() + part.start..run.end() + part.start);
    // The letter of `\n` is no part of what follows.
    let is_escaped = |run: &Range<usize>| text[..run.start].ends_with(b"\\");
    let unescaped = placed.map(move |run| run.start + usize::from(is_escaped(&run))..run.end);
    unescaped.filter(|run| !run.is_empty())
}

pub fn undecided_from(text: &[u8]) -> usize {
    let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let start = text.len() - text.iter().rev().take_while(is_base64).count();
    let run = &text[start..];
    let is_mixed = run.iter().any(u8::is_ascii_uppercase) && run.iter().any(u8::is_ascii_lowercase);
    if run.len() >= LONG_RUN && is_mixed { start } else { text.len() }
}
