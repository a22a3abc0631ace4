//! Rewrites a Python pattern so that `fancy-regex` reads it the same way.

use std::fmt::Write;

use super::Flags;
use super::replacement::octal_length;

/// The flags that decide how a piece is rewritten. A group can change them for its inside.
#[derive(Clone, Copy, Default)]
struct Mode {
    multiline: bool,
    verbose: bool,
    ascii: bool,
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    mode: Mode,
    outer_modes: Vec<Mode>,
    /// The crate refuses numbered references once a group has a name, so names are used for all.
    group_names: Vec<String>,
    has_names: bool,
}

pub fn translate(pattern: &str, flags: Flags) -> Result<String, String> {
    let mut translator = Translator {
        rest: pattern,
        out: String::new(),
        mode: Mode { multiline: flags.multiline, ..Mode::default() },
        outer_modes: Vec::new(),
        group_names: Vec::new(),
        has_names: pattern.contains("(?P<"),
    };
    for (wanted, flag) in [(flags.ignore_case, "(?i)"), (flags.dot_all, "(?s)")] {
        translator.out.push_str(if wanted { flag } else { "" });
    }
    while let Some(c) = translator.next() {
        translator.piece(c)?;
    }
    Ok(translator.out)
}

impl Translator<'_> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn skip_past(&mut self, end: char) {
        self.rest = self.rest.split_once(end).map_or("", |(_, rest)| rest);
    }

    fn literal(&mut self, c: char) {
        _ = write!(self.out, "\\x{{{:x}}}", u32::from(c));
    }

    fn piece(&mut self, c: char) -> Result<(), String> {
        match c {
            '\\' => return self.escape(false),
            '[' => return self.class(),
            '(' => self.group(),
            ')' => {
                self.mode = self.outer_modes.pop().ok_or("unbalanced parenthesis")?;
                self.out.push(c);
            }
            '^' if self.mode.multiline => self.out.push_str("(?m:^)"),
            '$' if self.mode.multiline => self.out.push_str("(?m:$)"),
            '$' => self.out.push_str(r"(?=\n?\z)"),
            '{' => self.repetition(),
            '}' | ']' => self.literal(c),
            '#' if self.mode.verbose => self.skip_past('\n'),
            _ if self.mode.verbose && c.is_ascii_whitespace() => {}
            _ => self.out.push(c),
        }
        Ok(())
    }

    /// A brace that starts no valid count is a plain character.
    fn repetition(&mut self) {
        let is_count = |count: &str| {
            !count.is_empty() && count.replacen(',', "", 1).bytes().all(|b| b.is_ascii_digit())
        };
        match self.rest.split_once('}').filter(|(count, _)| is_count(count)) {
            Some((count, rest)) => {
                let zero = if count.starts_with(',') { "0" } else { "" };
                _ = write!(self.out, "{{{zero}{count}}}");
                self.rest = rest;
            }
            None => self.literal('{'),
        }
    }

    fn group(&mut self) {
        if self.eat("?#") {
            return self.skip_past(')');
        }
        self.outer_modes.push(self.mode);
        if let Some(named) = self.rest.strip_prefix("?P<") {
            self.group_names.push(named.split('>').next().unwrap_or_default().to_owned());
        } else if self.eat("?(") {
            self.outer_modes.push(self.mode);
            return self.out.push_str("(?(");
        } else if let Some(extension) = self.rest.strip_prefix('?') {
            let after = extension.trim_start_matches(['a', 'i', 'm', 's', 'u', 'x', '-']);
            let letters = &extension[..extension.len() - after.len()];
            if !letters.is_empty() && after.starts_with([')', ':']) {
                self.rest = &after[1..];
                return self.flags(letters, after.starts_with(':'));
            }
        } else if self.has_names {
            let name = format!("__{}", self.group_names.len());
            _ = write!(self.out, "(?P<{name}>");
            return self.group_names.push(name);
        }
        self.out.push('(');
    }

    fn flags(&mut self, letters: &str, scoped: bool) {
        if scoped {
            self.out.push_str("(?:");
        } else {
            self.outer_modes.pop();
        }
        let mut on = true;
        for letter in letters.chars() {
            match letter {
                '-' => on = false,
                'a' => self.mode.ascii = on,
                'm' => self.mode.multiline = on,
                'x' => self.mode.verbose = on,
                'i' | 's' => _ = write!(self.out, "(?{}{letter})", if on { "" } else { "-" }),
                _ => {}
            }
        }
    }

    /// Python has no nested classes, set operators or POSIX names, so all punctuation is literal.
    fn class(&mut self) -> Result<(), String> {
        self.out.push('[');
        if self.eat("^") {
            self.out.push('^');
        }
        loop {
            self.class_member()?;
            if !self.rest.starts_with("-]") && self.eat("-") {
                self.out.push('-');
                self.class_member()?;
            }
            if self.eat("]") {
                self.out.push(']');
                return Ok(());
            }
        }
    }

    fn class_member(&mut self) -> Result<(), String> {
        match self.next().ok_or("unterminated character set")? {
            '\\' => self.escape(true)?,
            c => self.literal(c),
        }
        Ok(())
    }

    fn escape(&mut self, in_class: bool) -> Result<(), String> {
        let escape = self.rest;
        let c = self.next().ok_or("a backslash ends it")?;
        let octal = match c {
            '1'..='7' if in_class => escape.bytes().take(3).take_while(u8::is_ascii_digit).count(),
            _ => octal_length(escape),
        };
        match c {
            _ if octal > 0 => {
                let code = u32::from_str_radix(&escape[..octal], 8).ok().and_then(char::from_u32);
                self.rest = &escape[octal..];
                self.literal(code.ok_or("bad octal escape")?);
            }
            '1'..='9' => self.back_reference(escape),
            'b' if in_class => self.literal('\x08'),
            'Z' => self.out.push_str(r"\z"),
            'd' | 'w' | 's' | 'D' | 'W' | 'S' if self.mode.ascii => {
                let negated = if c.is_ascii_uppercase() { "^" } else { "" };
                let members = match c.to_ascii_lowercase() {
                    'd' => "0-9",
                    'w' => "0-9A-Za-z_",
                    _ => r"\t-\r ",
                };
                _ = write!(self.out, "[{negated}{members}]");
            }
            _ if "AbBdDsSwWafnrtvxuU".contains(c) => self.out.extend(['\\', c]),
            _ if c.is_ascii_alphabetic() => return Err(format!("bad escape \\{c}")),
            _ => self.literal(c),
        }
        Ok(())
    }

    fn back_reference(&mut self, escape: &str) {
        let length = escape.bytes().take(2).take_while(u8::is_ascii_digit).count();
        let digits = &escape[..length];
        self.rest = &self.rest[length - 1..];
        let name = digits.parse::<usize>().ok().and_then(|n| self.group_names.get(n - 1));
        _ = match name {
            Some(name) => write!(self.out, "(?P={name})"),
            None => write!(self.out, "(?:\\{digits})"),
        };
    }
}
