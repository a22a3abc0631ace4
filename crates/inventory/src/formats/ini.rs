//! Inventories with `[group]`, `[group:children]` and `[group:vars]` sections.

use std::sync::Arc;

use indexmap::IndexMap;
use refit_value::map;
use refit_value::source::pasted::{invisible_character, pasted_character};
use refit_value::source::{Diagnostic, Position, Source};
use refit_value::yaml;
use refit_value::{Map, Value, literal};

use super::Builder;
use crate::graph::UNGROUPED;

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Hosts,
    Children,
    Vars,
}

/// A group that was mentioned before its own `[group]` or `[group:children]`.
struct Undeclared {
    position: Position,
    parents: Vec<usize>,
}

struct Parser<'a, 'b> {
    builder: &'a mut Builder<'b>,
    group: usize,
    section: Section,
    undeclared: IndexMap<String, Undeclared>,
}

pub fn read(source: &Arc<Source>, builder: &mut Builder) -> Result<(), Diagnostic> {
    let undeclared = IndexMap::new();
    let mut parser = Parser { builder, group: UNGROUPED, section: Section::Hosts, undeclared };
    let lines = source.text().lines().flat_map(|line| line.split('\r'));
    for (index, line) in lines.map(str::trim).enumerate() {
        if !line.is_empty() && !line.starts_with(['#', ';']) {
            let position = source.at(index + 1, 1);
            let help = || pasted_character(line).map(String::from);
            parser.line(line, &position).map_err(|fault| fault.maybe_help(help()).at(&position))?;
        }
    }
    parser.undeclared.first().map_or(Ok(()), |(name, mention)| {
        Err(Diagnostic::invalid(format!("the group `{name}` is not defined"))
            .at(&mention.position)
            .help(format!("add a section `[{name}]`, even an empty one")))
    })
}

impl Parser<'_, '_> {
    fn line(&mut self, line: &str, position: &Position) -> Result<(), Diagnostic> {
        if let Some((name, kind)) = header(line) {
            return self.open(name, kind, position);
        }
        if line.starts_with('[') && line.ends_with(']') {
            return Err(Diagnostic::invalid("a section's name cannot be empty or hold spaces"));
        }
        match self.section {
            Section::Hosts => self.host(line, position),
            Section::Children => self.child(line, position),
            Section::Vars => {
                let (name, text) = assignment(line)?;
                let variables =
                    map! { name.trim() => self.value(name.trim(), text.trim(), position) };
                self.builder.group_variables(self.group, variables)
            }
        }
    }

    fn open(&mut self, name: &str, kind: &str, position: &Position) -> Result<(), Diagnostic> {
        self.section = match kind {
            "hosts" => Section::Hosts,
            "children" => Section::Children,
            "vars" => Section::Vars,
            _ => {
                let message = format!("a section is `:children` or `:vars`, not `:{kind}`");
                return Err(Diagnostic::invalid(message));
            }
        };
        if self.section == Section::Vars && self.builder.graph.find_group(name).is_none() {
            self.mention(name, position);
        }
        self.group = self.builder.graph.add_group(name);
        if self.section != Section::Vars {
            for parent in self.undeclared.shift_remove(name).into_iter().flat_map(|it| it.parents) {
                self.builder.graph.add_child(parent, self.group)?;
            }
        }
        Ok(())
    }

    fn mention(&mut self, name: &str, position: &Position) -> &mut Undeclared {
        let first = || Undeclared { position: position.clone(), parents: Vec::new() };
        self.undeclared.entry(name.into()).or_insert_with(first)
    }

    fn child(&mut self, line: &str, position: &Position) -> Result<(), Diagnostic> {
        let name = line.split_once('#').map_or(line, |(name, _)| name).trim_end();
        if !is_group_name(name) {
            return Err(Diagnostic::invalid("expected the name of a group"));
        }
        let parent = self.group;
        match self.builder.graph.find_group(name) {
            Some(child) => _ = self.builder.graph.add_child(parent, child)?,
            None => self.mention(name, position).parents.push(parent),
        }
        Ok(())
    }

    fn host(&mut self, line: &str, position: &Position) -> Result<(), Diagnostic> {
        let words = words(line).ok_or_else(|| Diagnostic::invalid("a quote is not closed"))?;
        let Some((name, assignments)) = words.split_first() else { return Ok(()) };
        if name.ends_with(':') || name == "---" {
            return Err(Diagnostic::invalid(format!("`{name}` is not a host"))
                .help("a YAML inventory needs a name that ends in .yml or .yaml"));
        }
        self.doubt_name(name, position);
        let mut variables = Map::new();
        for word in assignments {
            let (name, text) = assignment(word)?;
            variables.set(name, self.value(name, text, position));
        }
        self.builder.hosts(name, self.group, &variables)
    }

    fn doubt_name(&self, name: &str, position: &Position) {
        if let Some(advice) = invisible_character(name) {
            let warning = Diagnostic::warning("this name is not what it looks like");
            self.builder.warn(warning.help(advice).at(position));
        }
    }

    /// A Python literal if the text is one, so `False` is a boolean and `false` is text.
    fn value(&self, name: &str, text: &str, position: &Position) -> Value {
        let before_comments = text.match_indices('#').take(16).map(|(at, _)| &text[..at]);
        let value = std::iter::once(text).chain(before_comments).find_map(literal::parse);
        self.doubt_name(name, position);
        if value.is_none() && self.section == Section::Vars && text.contains(" # ") {
            let warning =
                Diagnostic::warning(format!("the comment is part of the value of `{name}`"));
            self.builder
                .warn(warning.help("move it to its own line, or quote the value").at(position));
        }
        let value = value.unwrap_or_else(|| text.into());
        if let Some(warning) = yaml::doubt(name, text, &value) {
            let quoting = "on a host's line, text needs two pairs of quotes: name='\"1.30\"'";
            let help = (self.section == Section::Hosts && value.as_str().is_none())
                .then(|| quoting.into());
            self.builder.warn(warning.maybe_help(help).at(position));
        }
        value.trusted(Some(position))
    }
}

/// The group and the kind of `[group]` or `[group:kind]`, which a comment may follow.
fn header(line: &str) -> Option<(&str, &str)> {
    let (inside, rest) = line.strip_prefix('[')?.split_once(']')?;
    let (name, kind) = inside.split_once(':').unwrap_or((inside, "hosts"));
    let is_kind = !kind.is_empty() && kind.chars().all(|c| c.is_alphanumeric() || c == '_');
    let ends = rest.is_empty() || rest.trim_start().starts_with('#');
    (is_group_name(name) && is_kind && ends).then_some((name, kind))
}

fn is_group_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c == ':' || c == ']')
}

fn assignment(text: &str) -> Result<(&str, &str), Diagnostic> {
    text.split_once('=').ok_or_else(|| {
        Diagnostic::invalid("expected `name=value`")
            .help("on a host's line, a value with spaces needs quotes")
    })
}

/// Splits as Python's `shlex` does. Unlike a shell's, its comments may start inside a word.
fn words(line: &str) -> Option<Vec<String>> {
    let (mut words, mut word) = (Vec::new(), None::<String>);
    let mut quote = None;
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (None, '#') => break,
            (None, ' ' | '\t') => words.extend(word.take()),
            (None, '"' | '\'') => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            (Some(open), _) if c == open => quote = None,
            (None, '\\') => word.get_or_insert_default().push(chars.next()?),
            (Some('"'), '\\') => {
                let escaped = chars.next_if(|next| matches!(next, '"' | '\\'));
                word.get_or_insert_default().push(escaped.unwrap_or(c));
            }
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}
