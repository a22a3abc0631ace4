//! Python's `ast.literal_eval`, for INI inventories and for text that looks like a list or dict.

use std::sync::LazyLock;

use regex::Regex;

use super::{Map, Value};

const MAX_DEPTH: usize = 100;

/// The value that `text` spells in Python, if it spells one. Tuples and sets become lists.
pub fn parse(text: &str) -> Option<Value> {
    parse_all(Parser { rest: text, json_words: false })
}

fn parse_all(mut parser: Parser<'_>) -> Option<Value> {
    let first = parser.value(0)?;
    let value = if parser.eat(",") {
        let mut items = vec![first];
        while !parser.at_end() {
            items.push(parser.value(0)?);
            if !parser.eat(",") {
                break;
            }
        }
        items.into()
    } else {
        first
    };
    parser.at_end().then_some(value)
}

/// The list or dict that `text` spells, which keeps the text as its [`Value::spelling`]. As in
/// Ansible, it may also use JSON's `true`, `false` and `null`.
pub fn parse_container(text: &str) -> Option<Value> {
    let opener = text.chars().next().filter(|c| matches!(c, '[' | '{'))?;
    let value = parse_all(Parser { rest: text, json_words: true })?;
    let is_set = opener == '{' && value.as_map().is_none();
    (!is_set).then(|| value.with_spelling(Some(text)))
}

struct Parser<'a> {
    rest: &'a str,
    json_words: bool,
}

impl Parser<'_> {
    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with('#') {
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest.trim_start());
        }
    }

    fn at_end(&mut self) -> bool {
        self.skip_blanks();
        self.rest.is_empty()
    }

    fn eat(&mut self, token: &str) -> bool {
        self.skip_blanks();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        if depth > MAX_DEPTH {
            return None;
        }
        if self.eat("[") {
            return self.items(Vec::new(), "]", depth);
        }
        if self.eat("(") {
            return self.parenthesised(depth);
        }
        if self.eat("{") {
            return self.braced(depth);
        }
        if !self.json_words && self.eat("set()") {
            return Some(Vec::<Value>::new().into());
        }
        let mut text = None::<String>;
        while let Some(raw) = self.string_prefix() {
            text.get_or_insert_default().push_str(&self.string(raw)?);
        }
        text.map(Value::from).or_else(|| self.word())
    }

    fn items(&mut self, mut items: Vec<Value>, close: &str, depth: usize) -> Option<Value> {
        while !self.eat(close) {
            items.push(self.value(depth + 1)?);
            if !self.eat(",") {
                return self.eat(close).then(|| items.into());
            }
        }
        Some(items.into())
    }

    fn parenthesised(&mut self, depth: usize) -> Option<Value> {
        if self.eat(")") {
            return Some(Vec::<Value>::new().into());
        }
        let first = self.value(depth + 1)?;
        if self.eat(",") {
            self.items(vec![first], ")", depth)
        } else {
            self.eat(")").then_some(first)
        }
    }

    fn braced(&mut self, depth: usize) -> Option<Value> {
        let mut map = Map::new();
        while !self.eat("}") {
            // Only a tuple can be a key or a member of a set.
            if self.rest.starts_with(['[', '{']) {
                return None;
            }
            let key = self.value(depth + 1)?;
            if !self.eat(":") {
                let is_set = map.is_empty() && (self.eat(",") || self.rest.starts_with('}'));
                return is_set.then(|| self.items(vec![key], "}", depth)).flatten();
            }
            map.set(key, self.value(depth + 1)?);
            if !self.eat(",") {
                return self.eat("}").then(|| map.into());
            }
        }
        Some(map.into())
    }

    /// Steps to the opening quote of a string, and says whether the string is raw.
    fn string_prefix(&mut self) -> Option<bool> {
        self.skip_blanks();
        let quoted = self.rest.strip_prefix(['u', 'U', 'r', 'R', 'b', 'B']).unwrap_or(self.rest);
        let raw = self.rest.starts_with(['r', 'R']);
        quoted.starts_with(['\'', '"']).then(|| {
            self.rest = quoted;
            raw
        })
    }

    fn string(&mut self, raw: bool) -> Option<String> {
        let quote = ["'''", "\"\"\"", "'", "\""].into_iter().find(|quote| self.eat(quote))?;
        let mut escaped = false;
        let (end, _) = self.rest.char_indices().find(|&(at, c)| {
            let closes =
                !escaped && (self.rest[at..].starts_with(quote) || c == '\n' && quote.len() == 1);
            escaped = !escaped && c == '\\';
            closes
        })?;
        let (body, rest) = self.rest.split_at(end);
        self.rest = rest.strip_prefix(quote)?;
        if raw { Some(body.into()) } else { unescape(body) }
    }

    fn word(&mut self) -> Option<Value> {
        let is_part = |c: char| c.is_ascii_alphanumeric() || "_.+-".contains(c);
        let (word, rest) =
            self.rest.split_at(self.rest.find(|c| !is_part(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        match word {
            "True" => Some(true.into()),
            "False" => Some(false.into()),
            "None" => Some(Value::Null),
            "true" | "false" | "null" if self.json_words => Value::from_json(word).ok(),
            // Ansible makes text of Python's ellipsis and imaginary numbers.
            _ if !self.json_words && is_other_constant(word) => Some(word.into()),
            _ => number(word),
        }
    }
}

fn is_other_constant(word: &str) -> bool {
    word == "..." || word.strip_suffix('j').and_then(number).is_some()
}

fn number(word: &str) -> Option<Value> {
    let unsigned = word.strip_prefix(['-', '+']).unwrap_or(word);
    let sign = if word.starts_with('-') { "-" } else { "" };
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') || unsigned.ends_with('_') {
        return None;
    }
    let digits = unsigned.replace('_', "").to_ascii_lowercase();
    for (prefix, radix) in [("0x", 16), ("0o", 8), ("0b", 2)] {
        if let Some(digits) = digits.strip_prefix(prefix) {
            return Value::from_digits(sign == "-", digits, radix);
        }
    }
    if digits.bytes().all(|byte| byte.is_ascii_digit()) {
        let leading_zero = digits.starts_with('0') && digits.bytes().any(|byte| byte != b'0');
        return Value::from_digits(sign == "-", &digits, 10).filter(|_| !leading_zero);
    }
    format!("{sign}{digits}").parse().ok().map(Value::Float)
}

/// Resolves the backslash escapes of a Python string. Unknown ones stay as they are.
pub fn unescape(body: &str) -> Option<String> {
    let mut out = String::with_capacity(body.len());
    let mut rest = body;
    while let Some((plain, escape)) = rest.split_once('\\') {
        out.push_str(plain);
        let mut chars = escape.chars();
        let letter = chars.next();
        rest = chars.as_str();
        let mut code = |digits: &str, length: usize, radix: u32| {
            rest = &escape[escape.len() - digits.len()..][digits.get(..length)?.len()..];
            char::from_u32(u32::from_str_radix(&digits[..length], radix).ok()?)
        };
        match letter {
            Some('\n') => {}
            Some(c @ ('\\' | '\'' | '"')) => out.push(c),
            Some('n') => out.push('\n'),
            Some('t') => out.push('\t'),
            Some('r') => out.push('\r'),
            Some('a') => out.push('\x07'),
            Some('b') => out.push('\x08'),
            Some('f') => out.push('\x0c'),
            Some('v') => out.push('\x0b'),
            Some('x') => out.push(code(chars.as_str(), 2, 16)?),
            Some('u') => out.push(code(chars.as_str(), 4, 16)?),
            Some('U') => out.push(code(chars.as_str(), 8, 16)?),
            Some('0'..='7') => {
                let length =
                    escape.bytes().take(3).take_while(|b| (b'0'..=b'7').contains(b)).count();
                out.push(code(escape, length, 8)?);
            }
            other => out.extend(std::iter::once('\\').chain(other)),
        }
    }
    out.push_str(rest);
    Some(out)
}

/// Resolves the escapes of a `key=value` argument. Unlike in Python, `\1` stays as it is, for a
/// regular expression to read. Nothing if an escape names no character, or does so by `\N{name}`.
pub fn unescape_argument(text: &str) -> Option<String> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r#"\\(?:U[[:xdigit:]]{8}|u[[:xdigit:]]{4}|x[[:xdigit:]]{2}|N\{[^}]+\}|[\\'"abfnrtv])"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    if !text.contains('\\') {
        return Some(text.to_owned());
    }
    let (mut out, mut copied) = (String::new(), 0);
    for escape in ESCAPE.find_iter(text) {
        let meaning = unescape(escape.as_str()).filter(|_| !escape.as_str().starts_with("\\N"))?;
        out.extend([&text[copied..escape.start()], &meaning]);
        copied = escape.end();
    }
    Some(out + &text[copied..])
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn reads_what_python_reads() {
        for (text, python) in [
            ("[1, 'a', (2.5, None), {'k': True,},]", "[1, 'a', [2.5, None], {'k': True}]"),
            (r#"u'a\x41\101\d' "b""#, r"'aAA\\db'"),
            ("-0x1f", "-31"),
            ("1_000 # note", "1000"),
            ("1,2", "[1, 2]"),
            ("00", "0"),
        ] {
            assert_eq!(parse(text).map(|value| value.repr()).as_deref(), Some(python), "{text}");
        }
    }

    #[test]
    fn refuses_what_python_refuses() {
        for text in
            ["true", "007", "1.2.3", "[1 2]", "{'a': b}", "'open", "inf", "", "[a]", r"'\x4'"]
        {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
