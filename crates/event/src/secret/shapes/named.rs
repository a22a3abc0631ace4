//! What follows a secret's name: a secret, or the rest of a message.

use std::ops::Range;

use super::joint::Joint;
use super::{Line, extent};
use crate::secret::looks;

/// What may stand before the first name of a line, also in a diff or a comment.
const MARGIN: &[u8] = b" \t-+<>#*";
const COOKIE_ATTRIBUTES: [&str; 5] = ["path", "domain", "expires", "max-age", "samesite"];

enum Verdict {
    Readable,
    /// Plain words, which may be a secret here and are none elsewhere.
    Hidden,
    Secret,
}

struct Assignment<'a> {
    /// In lower case.
    name: &'a str,
    joint: Joint,
    /// The name begins its line, as in a configuration.
    is_setting: bool,
    is_quoted: bool,
    /// It is one field of several on a line, as in `{user: ann, password: word}`.
    is_in_list: bool,
    /// No word follows the value.
    is_last: bool,
}

/// Returns where the value ends.
pub fn read(line: &mut Line<'_>, name: &Range<usize>, joint: Joint, start: usize) -> usize {
    let (text, lower) = (line.text, line.at(name).to_lowercase());
    if joint == Joint::Field && (lower.ends_with("authorization") || lower.ends_with("cookie")) {
        return read_header(line, start, lower.ends_with("cookie"));
    }
    if let Some(end) = read_list(line, start) {
        return end;
    }
    let before = &text[..name.start];
    let margin = before.strip_suffix(b"export ").unwrap_or(before);
    let is_setting = line.is_whole && margin.iter().rev().all(|byte| MARGIN.contains(byte));
    let (quoted, word) = (extent::quoted(text, start), extent::word(text, start));
    let is_quoted = quoted.is_some();
    let range = match (quoted, joint) {
        (Some(inside), _) => inside,
        (None, Joint::Field) if text[start..].starts_with(b"{") => return start,
        (None, Joint::Tag) => {
            start..memchr::memchr(b'<', &text[start..]).map_or(text.len(), |at| start + at)
        }
        (None, Joint::Field | Joint::Equals) if is_setting => {
            let phrase = extent::phrase(text, start);
            if !looks::is_rule(&line.at(&phrase))
                && (joint == Joint::Field || looks::is_ordinary(&line.at(&phrase)))
            {
                line.undecided = line.undecided.min(start);
            }
            if is_one_value(line, joint, &word, &phrase) { phrase } else { word }
        }
        _ => word,
    };
    let Some(value) = line.candidate(&range) else { return start };
    let assignment = Assignment {
        name: &lower,
        joint,
        is_setting,
        is_quoted,
        is_in_list: before.ends_with(b", ") || matches!(before.last(), Some(b'{' | b'"' | b'\'')),
        is_last: !text[range.end..].trim_ascii().first().is_some_and(u8::is_ascii_alphanumeric),
    };
    match assignment.judge(&value) {
        Verdict::Readable => return start,
        Verdict::Hidden => line.hide(range.clone()),
        Verdict::Secret => line.secret(range.clone()),
    }
    range.end
}

/// Whether the rest of the line is a passphrase, and not a command or a remark after its first word.
fn is_one_value(line: &Line<'_>, joint: Joint, word: &Range<usize>, phrase: &Range<usize>) -> bool {
    let (word, phrase) = (line.at(word), line.at(phrase));
    match joint {
        Joint::Field => !(looks::is_prose(&phrase) && is_unlike_a_word(&word)),
        _ => looks::is_ordinary(&word) && phrase.chars().all(|c| c.is_alphanumeric() || c == ' '),
    }
}

impl Assignment<'_> {
    fn judge(&self, value: &str) -> Verdict {
        let Self { name, joint, is_setting, is_quoted, is_in_list, is_last } = *self;
        let is_password = ["pass", "pw", "psk"].iter().any(|stem| name.contains(stem));
        let is_ordinary = looks::is_ordinary(value);
        let is_said = looks::is_prose(value) && !(is_quoted && value.contains(' '));
        let is_number = value.len() < 6 && value.bytes().all(|byte| byte.is_ascii_digit());
        // A Secret is called by its name far more often than its content is shown.
        let is_object = matches!(name, "secret" | "secrets")
            && !value.contains(char::is_uppercase)
            && (joint == Joint::Space || (is_ordinary && value.contains(['/', '-', ' '])));
        if is_said || is_object || looks::is_version(value) || (is_number && !is_password) {
            return Verdict::Readable;
        }
        let is_secret = match joint {
            Joint::Equals | Joint::Tag | Joint::Default => true,
            Joint::Flag => !value.starts_with('-'),
            Joint::Field if !is_ordinary => true,
            Joint::Field if is_setting || is_quoted || is_in_list => {
                return if is_password { Verdict::Secret } else { Verdict::Hidden };
            }
            // As in `Your password: word`, but not `cannot read the password: Forbidden`.
            Joint::Field if is_password && is_last && !value.starts_with(char::is_uppercase) => {
                return Verdict::Hidden;
            }
            Joint::Field => false,
            // A sentence has no such name as `auth_pass`, and SQL quotes its password.
            Joint::Space if is_password && is_setting && is_last && !name.starts_with("pass") => {
                !is_ordinary || looks::is_credential(value)
            }
            Joint::Space if is_quoted && name == "password" && !is_in_list => true,
            Joint::Space | Joint::Colon => is_unlike_a_word(value),
        };
        if is_secret { Verdict::Secret } else { Verdict::Readable }
    }
}

/// Where a sentence could go on just as well, a value has to look the part.
fn is_unlike_a_word(value: &str) -> bool {
    let bare = value.trim_matches(|c: char| !c.is_alphanumeric());
    bare.len() >= 6
        && !looks::is_code(value)
        && !value.starts_with(['-', '\\'])
        && !value.starts_with("sha256:")
        && !looks::is_ordinary(bare)
        && bare.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
}

/// `["one", "two"]`. Returns where it ends.
fn read_list(line: &mut Line<'_>, start: usize) -> Option<usize> {
    let text = line.text;
    let next = |from: usize| {
        let gap = text[from..].iter().take_while(|byte| b", ".contains(byte)).count();
        extent::quoted(text, from + gap).map(|item| (item.start - from - gap, item))
    };
    let mut item = Some(text[start..].starts_with(b"[").then(|| next(start + 1))??);
    let mut end = start;
    while let Some((quote, range)) = item {
        end = (range.end + quote).min(text.len());
        if line.candidate(&range).is_some_and(|value| !looks::is_ordinary(&value)) {
            line.secret(range);
        }
        item = next(end);
    }
    Some(end)
}

/// `Authorization: SCHEME VALUE`, or `Cookie: NAME=VALUE; ...`. Returns where it ends.
fn read_header(line: &mut Line<'_>, start: usize, is_cookie: bool) -> usize {
    let text = line.text;
    let all = extent::quoted(text, start).unwrap_or_else(|| extent::header(text, start));
    if text[all.end..].trim_ascii().is_empty() {
        line.undecided = line.undecided.min(all.start);
    }
    let mut from = all.start;
    for part in text[all.clone()].split(|byte| is_cookie && *byte == b';') {
        let joint = if is_cookie { b'=' } else { b' ' };
        let length = part.iter().position(|byte| *byte == joint).map_or(0, |at| at + 1);
        let label = line.at(&(from..from + length.saturating_sub(1))).trim().to_lowercase();
        let value = extent::trimmed(text, from + length..from + part.len());
        from += part.len() + 1;
        let is_attribute = COOKIE_ATTRIBUTES.contains(&label.as_str())
            || (is_cookie && length == 0 && value.start > all.start);
        let is_said =
            |value: &str| looks::is_prose(value) || (!is_cookie && looks::is_prose(&label));
        if !is_attribute
            && line
                .candidate(&value)
                .is_some_and(|value| !is_said(&value) && !looks::is_version(&value))
        {
            line.take(value);
        }
    }
    all.end
}
