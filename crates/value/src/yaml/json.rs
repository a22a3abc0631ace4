//! JSON with a position on every node. libyaml refuses some JSON, such as surrogate pairs.

use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use regex::{Matches, Regex};

use super::{Kind, Node, explain, trust_json};
use crate::Value;
use crate::source::{Diagnostic, Position, Source};

const MOST_WARNINGS: usize = 20;

/// In valid JSON, commas and colons say nothing that the order of the rest does not.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:[^"\\]|\\.)*"|[\[\]{}]|[^\s,:\[\]{}"]+"#).expect("the pattern is valid")
});

/// Reads text that is known to be valid JSON.
pub struct Json<'a> {
    source: &'a Arc<Source>,
    tokens: Matches<'static, 'a>,
    /// Whether a fraction is a number, or the text that it was written as.
    is_typed: bool,
    pub warnings: Vec<Diagnostic>,
    last_token: &'a str,
    read: usize,
    line: usize,
    column: usize,
}

impl<'a> Json<'a> {
    pub fn new(source: &'a Arc<Source>) -> Self {
        let (tokens, warnings) = (TOKEN.find_iter(source.text()), Vec::new());
        Self {
            source,
            tokens,
            is_typed: true,
            warnings,
            last_token: "",
            read: 0,
            line: 1,
            column: 1,
        }
    }

    pub fn untyped(self) -> Self {
        Self { is_typed: false, ..self }
    }

    pub fn only_document(&mut self) -> Node {
        self.node().unwrap_or_else(|| Node::from_value(&Value::Null, &self.source.at(1, 1)))
    }

    /// Nothing at the end of a list, a map or the text.
    pub fn node(&mut self) -> Option<Node> {
        let token = self.tokens.next()?;
        let position = self.advance_to(token.start());
        self.last_token = token.as_str();
        let kind = match token.as_str() {
            "]" | "}" => return None,
            "[" => Kind::List(std::iter::from_fn(|| self.node()).collect()),
            "{" => {
                let entries: IndexMap<_, _> = std::iter::from_fn(|| self.entry()).collect();
                Kind::Map(entries.into_values().collect())
            }
            text => Kind::Scalar(match Value::from_json(text).unwrap_or_default() {
                Value::Float(_) if !self.is_typed => text.into(),
                value => value,
            }),
        };
        Some(Node { position, kind })
    }

    fn entry(&mut self) -> Option<(Value, (Node, Node))> {
        let (key, value) = (self.node()?, self.node()?);
        let name = key.to_value();
        if let Kind::Scalar(number @ Value::Float(_)) = &value.kind
            && self.warnings.len() < MOST_WARNINGS
        {
            let doubt = explain::doubt(&name.to_string(), self.last_token, number);
            self.warnings.extend(doubt.map(|it| it.at(&value.position)));
        }
        Some((name, (key, value)))
    }

    fn advance_to(&mut self, offset: usize) -> Position {
        for character in self.source.text()[self.read..offset].chars() {
            (self.line, self.column) =
                if character == '\n' { (self.line + 1, 1) } else { (self.line, self.column + 1) };
        }
        self.read = offset;
        self.source.at(self.line, self.column)
    }
}

/// [`trust_json`] for a tree, so that each template knows its own place.
pub fn trust(node: &mut Node) {
    let is_marked = |(key, value): &(Node, Node)| {
        matches!(key.to_value().as_str(), Some("__ansible_unsafe" | "__ansible_vault"))
            && matches!(value.kind, Kind::Scalar(Value::Str(_)))
    };
    match &mut node.kind {
        Kind::List(items) => items.iter_mut().for_each(trust),
        Kind::Map(entries) if !entries.iter().any(is_marked) => {
            entries.iter_mut().for_each(|(_, value)| trust(value))
        }
        _ => node.kind = Kind::Scalar(trust_json(&node.to_value(), Some(&node.position))),
    }
}
