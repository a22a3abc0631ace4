//! The spellings in which a secret may turn up.

use std::collections::BTreeSet;
use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use refit_event::secret::looks;

use super::patterns::Kind;
use super::pieces::pieces;

/// Above this, a secret is a document. Only its plainer spellings are worth their memory.
const LONGEST_PASSWORD: usize = 512;
/// Above this, only its text and its lines are.
const LONGEST_KEY: usize = 16 << 10;

/// The punctuation that each common URL encoder leaves as it is.
const URL_SAFE: [&str; 9] = [
    "",
    "-._~",                 // RFC 3986
    "-._~/",                // Python's quote, Jinja's urlencode
    "-._*",                 // HTML forms
    "-._~!*'()",            // encodeURIComponent
    "-._~!*'();/?:@&=+$,#", // encodeURI
    "-._~!*'()$&+,%",       // the login of a WHATWG URL
    "-._~$&+,;=",           // the login of a Go URL
    "-._~$&+=:@",           // a path segment in Go
];

const ESCAPES: [fn(&str) -> String; 11] = [
    |text| json(text, |_| false),
    |text| json(text, |c| !c.is_ascii()),
    |text| json(text, |c| "<>&".contains(c)), // Go, so kubectl
    |text| python(text, "\\"),
    |text| python(text, "\\'"),
    |text| text.replace('\'', r#"'"'"'"#),
    |text| text.replace('\'', r"'\''"),
    |text| text.replace('\'', "''"), // YAML and SQL
    |text| backslashed(text, "\\\"$`"),
    |text| backslashed(text, " !\"$&'()*,;<>?[\\]^`{|}"), // printf %q
    |text| text.replace('\n', "\r\n"),                    // through a terminal
];

/// All that is searched for to find a secret.
pub fn patterns(secret: &str) -> Vec<(String, Kind)> {
    let bare = secret.trim();
    let kind = |form: &str| if looks::is_weak(form) { Kind::Word } else { Kind::Whole };
    let spellings = spellings(secret).into_iter().filter(|form| !looks::is_trivial(form));
    let mut patterns: Vec<_> = spellings.map(|form| (form.clone(), kind(&form))).collect();
    patterns.extend(pieces(bare));
    patterns
}

fn spellings(secret: &str) -> BTreeSet<String> {
    let bare = secret.trim();
    let mut forms = BTreeSet::from([bare.to_owned()]);
    if bare.len() > LONGEST_KEY {
        return forms;
    }
    if bare.len() <= LONGEST_PASSWORD {
        forms.extend(escaped(bare));
        // Quoting nests: a shell command inside a JSON result, or JSON inside JSON.
        let twice: Vec<String> = forms.iter().flat_map(|form| escaped(form)).collect();
        forms.extend(twice);
        // What is left of it in a command that did not quote it.
        forms.extend(shlex::split(bare).map(|words| words.join(" ")));
        forms.extend(URL_SAFE.iter().flat_map(|safe| percent_encoded(bare, safe)));
        // As in a Docker `config.json` inside a Kubernetes Secret.
        forms.extend(base64_forms(&json(bare, |_| false)));
    } else {
        forms.insert(json(bare, |_| false));
    }
    forms.extend(base64_forms(bare));
    for whole in [secret, &format!("{bare}\n")] {
        forms.extend(base64_wrapped(whole));
    }
    forms
}

fn escaped(text: &str) -> impl Iterator<Item = String> {
    let is_plain = text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_./+=:@".contains(&b));
    ESCAPES.iter().filter(move |_| !is_plain).map(move |escape| escape(text))
}

fn json(text: &str, also_escape: fn(char) -> bool) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    let mut out = String::new();
    for c in quoted[1..quoted.len() - 1].chars() {
        if also_escape(c) {
            c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(out, "\\u{unit:04x}"));
        } else {
            out.push(c);
        }
    }
    out
}

/// The inside of a `repr`. Whether `'` is escaped depends on the text around the secret.
fn python(text: &str, special: &str) -> String {
    let mut out = String::new();
    for c in backslashed(text, special).chars() {
        match c {
            '\n' | '\r' | '\t' => out.extend(c.escape_default()),
            _ if c.is_control() || c == '\u{a0}' => _ = write!(out, "\\x{:02x}", u32::from(c)),
            _ => out.push(c),
        }
    }
    out
}

fn backslashed(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}

fn percent_encoded(text: &str, safe: &str) -> [String; 4] {
    let (mut upper, mut lower) = (String::new(), String::new());
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || safe.as_bytes().contains(&byte) {
            upper.push(byte.into());
            lower.push(byte.into());
        } else {
            _ = write!(upper, "%{byte:02X}");
            _ = write!(lower, "%{byte:02x}");
        }
    }
    [upper.replace("%20", "+"), lower.replace("%20", "+"), upper, lower]
}

/// Base64 spells text in three ways, by how many bytes come before it. Each has a core that the
/// neighbouring bytes cannot affect, and a known ending if nothing follows.
fn base64_forms(text: &str) -> Vec<String> {
    let mut forms = Vec::new();
    for before in 0..3_usize {
        let encoded = BASE64_STANDARD.encode([&[0; 2][..before], text.as_bytes()].concat());
        let (start, end) = ((before * 8).div_ceil(6), (before + text.len()) * 8 / 6);
        for form in [&encoded[start..end], &encoded[start..]] {
            forms.extend([form.to_owned(), form.replace('+', "-").replace('/', "_")]);
        }
    }
    forms
}

/// As `base64` and `openssl base64` print it.
fn base64_wrapped(text: &str) -> [String; 2] {
    [57, 48].map(|bytes_per_line| {
        let lines = text.as_bytes().chunks(bytes_per_line).map(|line| BASE64_STANDARD.encode(line));
        lines.collect::<Vec<_>>().join("\n")
    })
}
