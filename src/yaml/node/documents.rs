//! Streams of documents that are data, such as Kubernetes manifests, with their positions.

use std::sync::{Arc, LazyLock};

use regex::{Matches, Regex};

use super::{Kind, Node};
use crate::source::{Diagnostic, Position, Source};
use crate::value::Value;
use crate::yaml::compose::Composer;

/// In valid JSON, commas and colons say nothing that the order of the rest does not.
static JSON_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:[^"\\]|\\.)*"|[\[\]{}]|[^\s,:\[\]{}"]+"#).expect("the pattern is valid")
});

impl Node {
    /// Reads YAML documents, or JSON values one after another. An error is the last entry.
    pub fn documents(source: &Arc<Source>) -> Vec<Result<Self, Diagnostic>> {
        let text = source.text();
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
        if text.trim_start().starts_with(['{', '[']) && values.all(|value| value.is_ok()) {
            let tokens = JSON_TOKEN.find_iter(text);
            let mut json = Json { source, tokens, read: 0, line: 1, line_start: 0 };
            return std::iter::from_fn(|| json.node()).map(Ok).collect();
        }
        let mut warnings = Vec::new();
        let mut composer = Composer::for_data(source, &mut warnings);
        let mut documents = Vec::new();
        while let Some(document) = composer.next_document().transpose() {
            let is_last = document.is_err();
            documents.push(document);
            if is_last {
                break;
            }
        }
        documents
    }
}

/// Places the values of JSON that is known to be valid. libyaml refuses some, such as surrogate pairs.
struct Json<'a> {
    source: &'a Arc<Source>,
    tokens: Matches<'static, 'a>,
    read: usize,
    line: usize,
    line_start: usize,
}

impl Json<'_> {
    /// Nothing at the end of a list, a map or the text.
    fn node(&mut self) -> Option<Node> {
        let token = self.tokens.next()?;
        let position = self.advance_to(token.start());
        let kind = match token.as_str() {
            "]" | "}" => return None,
            "[" => Kind::List(std::iter::from_fn(|| self.node()).collect()),
            "{" => Kind::Map(std::iter::from_fn(|| Some((self.node()?, self.node()?))).collect()),
            scalar => Kind::Scalar(Value::from_json(scalar).unwrap_or_default()),
        };
        Some(Node { position, kind })
    }

    fn advance_to(&mut self, offset: usize) -> Position {
        for at in memchr::memchr_iter(b'\n', &self.source.text().as_bytes()[self.read..offset]) {
            (self.line, self.line_start) = (self.line + 1, self.read + at + 1);
        }
        self.read = offset;
        self.source.at(self.line, offset - self.line_start + 1)
    }
}
