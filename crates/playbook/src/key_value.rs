//! Arguments written as one string: `src=a dest="b c"`, or a command line with a few options in it.

use refit_config::unquote;
use refit_value::source::{Diagnostic, Position};
use refit_value::{Map, Value, literal};

use super::FREE_FORM;

/// The only pairs that are taken out of a command line.
const COMMAND_OPTIONS: [&str; 8] = [
    "chdir",
    "creates",
    "executable",
    "removes",
    "stdin",
    "stdin_add_newline",
    "strip_empty_ends",
    "warn",
];

/// Splits `text` into its pairs. What is left over goes under [`FREE_FORM`], spaced as by Ansible.
pub fn parse(text: &str, is_command: bool, position: Option<&Position>) -> Result<Map, Diagnostic> {
    let is_argument = |(key, _): &(&str, &str)| !is_command || COMMAND_OPTIONS.contains(key);
    let (mut arguments, mut rest) = (Map::new(), None::<String>);
    for word in words(text)? {
        let decoded = word.contains('=').then(|| literal::unescape_argument(&word)).flatten();
        let readable = decoded.as_deref().unwrap_or(&word);
        if let Some((key, value)) = split_pair(readable).filter(is_argument) {
            if decoded.is_none() {
                let message = format!("the value of `{key}` has an escape that names no character");
                return Err(Diagnostic::syntax(message).help("write the character, or `\\uXXXX`"));
            }
            let value = Value::written(unquote(value.trim()), position);
            arguments.set(Value::written(key, position), value);
            continue;
        }
        if let Some(before) = rest.as_mut().filter(|before| !before.ends_with('\n')) {
            before.push(' ');
        }
        let plain =
            if first_sign(readable).is_none() { &readable.replace("\\=", "=") } else { &word };
        rest.get_or_insert_default().push_str(plain);
    }
    if let Some(rest) = rest.filter(|rest| !rest.trim().is_empty()) {
        let rest = if is_command { rest.as_str() } else { rest.trim() };
        arguments.set(FREE_FORM, Value::written(rest, position));
    }
    Ok(arguments)
}

fn first_sign(word: &str) -> Option<usize> {
    let mut signs = word.match_indices('=').map(|(at, _)| at);
    signs.find(|&at| at > 0 && !word[..at].ends_with('\\'))
}

fn split_pair(word: &str) -> Option<(&str, &str)> {
    let at = first_sign(word)?;
    let key = &word[..at];
    // An `=` inside a template belongs to the template.
    let in_template = key.matches("{{").count() > key.matches("}}").count() || key.contains("{%");
    (!in_template).then(|| (key, &word[at + 1..]))
}

/// The words of `text`, each with the blanks after it but for one space. Blanks inside quotes and
/// Jinja delimiters do not end a word.
fn words(text: &str) -> Result<Vec<String>, Diagnostic> {
    let (mut words, mut nesting) = (Words::default(), Nesting::default());
    let is_edge = |c: Option<char>| matches!(c, None | Some(' ' | '\n'));
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        let before = text[..text.len() - rest.len()].chars().next_back();
        let (read, after) = rest.split_at(nesting.read(before, rest).unwrap_or(c.len_utf8()));
        rest = after;
        match c {
            '\\' if nesting.quote.is_none() && is_edge(before) && is_edge(rest.chars().next()) => {
                words.joins_lines = true;
            }
            ' ' | '\n' if !nesting.is_open() => words.end_word(before, Some(c)),
            '\n' if std::mem::take(&mut words.joins_lines) => {}
            _ => words.current.push_str(read),
        }
    }
    if nesting.is_open() {
        return Err(Diagnostic::syntax(
            "cannot split the arguments: a quote or a Jinja block is not closed",
        ));
    }
    words.end_word(text.chars().next_back(), None);
    Ok(words.done)
}

#[derive(Default)]
struct Words {
    done: Vec<String>,
    current: String,
    /// The line has a lone backslash.
    joins_lines: bool,
}

impl Words {
    /// Takes a blank, or the end of the text, that follows the character `before`.
    fn end_word(&mut self, before: Option<char>, blank: Option<char>) {
        if !self.current.is_empty() {
            self.done.push(std::mem::take(&mut self.current));
        } else if before == Some(' ') {
            self.keep_blank(' ');
        }
        if blank == Some('\n') && !std::mem::take(&mut self.joins_lines) {
            self.keep_blank('\n');
        }
    }

    fn keep_blank(&mut self, blank: char) {
        match self.done.last_mut() {
            Some(word) => word.push(blank),
            None => self.done.push(blank.into()),
        }
    }
}

#[derive(Default)]
struct Nesting {
    quote: Option<char>,
    templates: [usize; 3],
}

impl Nesting {
    fn is_open(&self) -> bool {
        self.quote.is_some() || self.templates != [0; 3]
    }

    /// Notes the quote or delimiter that `rest` starts with, if any, and gives its length.
    fn read(&mut self, before: Option<char>, rest: &str) -> Option<usize> {
        let starts = |delimiter: &str| rest.starts_with(delimiter);
        if let Some(kind) = ["{{", "{%", "{#"].into_iter().position(starts) {
            self.templates[kind] += 1;
            return Some(2);
        }
        if let Some(kind) = ["}}", "%}", "#}"].into_iter().position(starts) {
            self.templates[kind] = self.templates[kind].saturating_sub(1);
            return Some(2);
        }
        let quote =
            rest.chars().next().filter(|c| matches!(c, '"' | '\'') && before != Some('\\'))?;
        self.quote = match self.quote {
            None => Some(quote),
            open => open.filter(|open| *open != quote),
        };
        Some(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str, is_command: bool) -> String {
        Value::from(parse(text, is_command, None).unwrap()).to_string()
    }

    #[test]
    fn quotes_and_templates_hold_a_value_together() {
        assert_eq!(
            parsed(r#"a="x y" b={{ c | d(e=1) }} f='g\nh' i="#, false),
            r"{'a': 'x y', 'b': '{{ c | d(e=1) }}', 'f': 'g\nh', 'i': ''}"
        );
    }

    #[test]
    fn a_command_keeps_its_spacing_and_its_own_pairs() {
        assert_eq!(
            parsed("chdir=/tmp A=1  env \\\nmore\nnext creates=x", true),
            r"{'chdir': '/tmp', 'creates': 'x', '_raw_params': 'A=1  env more\nnext'}"
        );
    }

    #[test]
    fn recorded_answers() {
        for line in include_str!("../../../tests/templates/key_values.jsonl").lines() {
            let case = Value::from_json(line).unwrap();
            let [text, is_command, answer] = case.as_list().unwrap() else { panic!("{line}") };
            let parsed = parse(text.as_str().unwrap(), is_command.is_truthy(), None);
            assert_eq!(Value::from(parsed.ok()).repr(), answer.repr(), "{line}");
        }
    }

    #[test]
    fn an_open_quote_is_refused() {
        assert!(parse("echo it's", true, None).is_err());
    }
}
