//! Finds the names in a line, and follows the blocks of YAML and JSON whose values are secrets.

use std::ops::Range;
use std::sync::LazyLock;

use refit_value::source::{SECRET_STEMS, is_secret_name};
use regex::bytes::Regex;

use super::joint::{Joint, joint_after};
use super::{Line, extent, named, pattern};
use crate::secret::looks;

static HINT: LazyLock<Regex> = LazyLock::new(|| pattern(&hints()));
static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w.-]+"));

/// A word that is longer than this is read once, whatever names it holds.
const LONGEST_NESTING: usize = 1 << 10;

/// Matches part of every name that matters here.
pub fn hints() -> String {
    format!(r"(?i:{}|hook|encrypt|data\W{{0,2}}:)", SECRET_STEMS.join("|"))
}

/// The lines below a secret's name.
#[derive(Clone, Copy)]
struct Block {
    indent: usize,
    /// After YAML's `|` or `>`. Otherwise only bare values count, as in a list.
    is_text: bool,
    has_begun: bool,
}

/// The `data` of what may be a Kubernetes Secret. kubectl prints the `kind` after it.
#[derive(Clone, Copy)]
struct Data {
    /// Nothing if it is in braces.
    indent: Option<usize>,
    is_string_data: bool,
}

#[derive(Clone, Default)]
pub struct State {
    block: Option<Block>,
    data: Option<Data>,
    /// After `name: DB_PASSWORD`, as in a container's `env`.
    expects_value: bool,
}

impl State {
    pub fn is_idle(&self) -> bool {
        self.block.is_none() && self.data.is_none() && !self.expects_value
    }

    pub fn read(&mut self, line: &mut Line<'_>) {
        let text = line.text;
        if line.is_whole && !text.trim_ascii().is_empty() {
            self.data.take_if(|data| data.indent.is_some_and(|indent| line.indent() <= indent));
            if self.read_block(line) {
                return;
            }
        }
        if self.is_idle() && !HINT.is_match(text) {
            return;
        }
        let (mut at, mut previous) = (0, 0..0);
        let mut expects_value = std::mem::take(&mut self.expects_value);
        loop {
            let word = NAME.find_at(text, at).map(|word| word.range());
            let gap = &text[at..word.as_ref().map_or(text.len(), |word| word.start)];
            self.data.take_if(|data| data.indent.is_none() && gap.contains(&b'}'));
            let Some(mut name) = word else { return };
            at = name.end;
            // As in `API key` and `Unseal Key 1`.
            let is_number = text[name.clone()].iter().all(u8::is_ascii_digit);
            let phrase = if gap == b" " { previous.start..name.end } else { name.clone() };
            previous = if is_number { 0..0 } else { name.clone() };
            if text[..name.start].ends_with(b"\\") {
                name.start += 1;
            }
            let Some((joint, start)) = joint_after(text, &name) else {
                continue;
            };
            let is_assigned = matches!(joint, Joint::Equals | Joint::Field);
            let written = line.at(&name);
            let is_value = is_assigned && std::mem::take(&mut expects_value) && written == "value";
            self.expects_value &= !is_assigned;
            let before = if is_number { word_before(text, phrase.start) } else { phrase.start };
            let is_named = is_secret_name(&written)
                || (joint == Joint::Field && is_secret_name(&line.at(&(before..name.end))));
            let is_named = is_named && !is_mere_word(line, &name, joint);
            if is_named || is_value {
                if joint == Joint::Field && self.opens_block(line, start) {
                    return;
                }
                at = at.max(named::read(line, &name, joint, start));
            } else if is_assigned {
                at = at.max(self.read_other(line, &name, start));
                expects_value = self.expects_value;
            }
            let ahead = text.get(start..start + LONGEST_NESTING).unwrap_or(b" ");
            if !ahead.iter().any(|byte| b" \t\"'&;,".contains(byte)) {
                at = at.max(extent::word(text, start).end);
            }
        }
    }

    /// Returns whether the line belongs to a block.
    fn read_block(&mut self, line: &mut Line<'_>) -> bool {
        let Some(block) = self.block.take() else { return false };
        let (text, indent) = (line.text, line.indent());
        let is_item = text[indent..].starts_with(b"- ");
        let is_below = indent > block.indent || (is_item && indent == block.indent);
        let start = indent + if is_item && !block.is_text { 2 } else { 0 };
        let all = extent::trimmed(text, start..text.len());
        if block.is_text && is_below {
            if !text[indent..].starts_with(b"-----") && line.candidate(&all).is_some() {
                line.secret(all);
            }
        } else {
            let value = extent::quoted(text, all.start).unwrap_or(extent::word(text, all.start));
            let is_bare = text[value.end..].iter().all(|byte| b"\"', ".contains(byte))
                && !text[value.clone()].ends_with(b":");
            if !is_bare || (block.has_begun && !is_below) {
                return false;
            }
            if line.candidate(&value).is_some_and(|value| !looks::is_ordinary(&value)) {
                line.secret(value);
            }
        }
        self.block = Some(Block { has_begun: true, ..block });
        true
    }

    /// Begins a block if the value is on the lines below.
    fn opens_block(&mut self, line: &Line<'_>, start: usize) -> bool {
        let is_text = match line.text[start..].trim_ascii() {
            b"" | b"[" => false,
            b"|" | b"|-" | b"|+" | b">" | b">-" => true,
            _ => return false,
        };
        self.block = Some(Block { indent: line.indent(), is_text, has_begun: false });
        true
    }

    /// An assignment whose name is not a secret's. Returns how far it has read.
    fn read_other(&mut self, line: &mut Line<'_>, name: &Range<usize>, start: usize) -> usize {
        let (text, name) = (line.text, line.at(name));
        let rest = text[start..].trim_ascii();
        if matches!(&*name, "data" | "stringData") && (rest.is_empty() || rest[0] == b'{') {
            let indent = (rest.len() <= 1 && line.is_whole).then(|| line.indent());
            self.data = Some(Data { indent, is_string_data: name == "stringData" });
            return start;
        }
        let may_be_secret = looks::may_hold_secret(&name);
        if self.data.is_none() && name != "name" && !may_be_secret {
            return start;
        }
        let quoted = extent::quoted(text, start);
        if self.data.is_some_and(|data| data.is_string_data) {
            if self.opens_block(line, start) {
                return text.len();
            }
            let range = quoted.unwrap_or_else(|| extent::word(text, start));
            if line.candidate(&range).is_some() {
                line.take(range.clone());
            }
            return range.end;
        }
        let range = quoted.unwrap_or_else(|| extent::word(text, start));
        if name == "name" && self.data.is_none() {
            self.expects_value = is_secret_name(&line.at(&range));
            return start;
        }
        let Some(value) = line.candidate(&range) else { return start };
        if looks::is_secret_under(&name, &value) {
            line.secret(range.clone());
        } else if self.data.is_none() {
            return start;
        } else if let Some(decoded) = looks::decoded_text(&value) {
            if looks::is_credential(&decoded) {
                line.secret(range.clone())
            } else {
                line.hide(range.clone())
            }
        } else if is_binary_in_base64(&value) {
            line.secret(range.clone());
        } else {
            return start;
        }
        range.end
    }
}

fn word_before(text: &[u8], at: usize) -> usize {
    let before = text[..at].strip_suffix(b" ").unwrap_or_default();
    let letters = before.iter().rev().take_while(|byte| byte.is_ascii_alphabetic()).count();
    if letters == 0 { at } else { before.len() - letters }
}

/// The file `/etc/passwd`, a variable's use, or a test's verdict.
fn is_mere_word(line: &Line<'_>, name: &Range<usize>, joint: Joint) -> bool {
    let before = &line.text[..name.start];
    let is_word = matches!(before.last(), Some(b'/' | b'$')) || line.at(name) == "PASS";
    let is_use = before.ends_with(b"${") && joint != Joint::Default;
    is_use || (is_word && joint != Joint::Equals)
}

fn is_binary_in_base64(value: &str) -> bool {
    let has = |class: fn(&u8) -> bool| value.bytes().any(|byte| class(&byte));
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
    value.len() >= 12
        && value.len().is_multiple_of(4)
        && value.bytes().all(is_base64)
        && has(u8::is_ascii_uppercase)
        && !looks::is_ordinary(value)
}
