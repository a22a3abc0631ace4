//! Parser events become nodes: tags, anchors and merge keys.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::libyaml::parser::{Event, Parser, Token};
use super::limits::{Copies, check_depth};
use super::{DuplicateKeys, Kind, Node, explain, scalar};
use crate::source::{Diagnostic, Position, Source};
use crate::{Value, Written};

const STANDARD_TAG: &str = "tag:yaml.org,2002:";

type Entries = IndexMap<Value, (Node, Node)>;

pub struct Composer<'a> {
    source: &'a Arc<Source>,
    parser: Parser<'a>,
    duplicates: DuplicateKeys,
    warnings: &'a mut Vec<Diagnostic>,
    /// Whether strings may be templates. False for data, and below `!unsafe`.
    trusted: bool,
    /// Whether unquoted text may be a number, a flag or a time. Null it may always be.
    is_typed: bool,
    /// Whether a tag that is not YAML's own counts for nothing, as it does to kubectl.
    pub ignores_tags: bool,
    anchors: HashMap<String, Node>,
    copies: Copies,
    /// The key of the nearest entry, for warnings about its value.
    key: Value,
}

impl<'a> Composer<'a> {
    pub fn new(
        source: &'a Arc<Source>,
        duplicates: DuplicateKeys,
        warnings: &'a mut Vec<Diagnostic>,
    ) -> Self {
        let parser = Parser::new(source.text());
        let anchors = HashMap::new();
        let (copies, key) = (Copies::default(), Value::Null);
        Self {
            source,
            parser,
            duplicates,
            warnings,
            trusted: true,
            is_typed: true,
            ignores_tags: false,
            anchors,
            copies,
            key,
        }
    }

    pub fn for_data(source: &'a Arc<Source>, warnings: &'a mut Vec<Diagnostic>) -> Self {
        Self { trusted: false, ..Self::new(source, DuplicateKeys::Ignore, warnings) }
    }

    pub fn as_written(source: &'a Arc<Source>, warnings: &'a mut Vec<Diagnostic>) -> Self {
        Self { duplicates: DuplicateKeys::Error, ..Self::for_data(source, warnings).untyped() }
    }

    pub fn untyped(self) -> Self {
        Self { is_typed: false, ..self }
    }

    /// Empty documents, as a stray `---` makes them, do not count.
    pub fn only_document(mut self) -> Result<Node, Diagnostic> {
        let Some(document) = self.next_with_content()? else {
            return Ok(Node::from_value(&Value::Null, &self.source.at(1, 1)));
        };
        match self.next_with_content()? {
            None => Ok(document),
            Some(second) => {
                Err(Diagnostic::syntax("expected one YAML document, and found another")
                    .at(&second.position)
                    .help("remove the `---` before it"))
            }
        }
    }

    fn next_with_content(&mut self) -> Result<Option<Node>, Diagnostic> {
        loop {
            match self.next_document()? {
                Some(Node { kind: Kind::Scalar(Value::Null), .. }) => {}
                other => return Ok(other),
            }
        }
    }

    pub fn next_document(&mut self) -> Result<Option<Node>, Diagnostic> {
        self.anchors.clear();
        loop {
            let event = self.next_event()?;
            match event.token {
                Token::Boundary => {}
                Token::StreamEnd => return Ok(None),
                _ => return self.node(event, 0).map(Some),
            }
        }
    }

    fn next_event(&mut self) -> Result<Event, Diagnostic> {
        self.parser.next_event().map_err(|error| explain::syntax_error(self.source, &error))
    }

    /// The next event inside a list or map, until it ends.
    fn next_child(&mut self) -> Result<Option<Event>, Diagnostic> {
        let event = self.next_event()?;
        Ok((!matches!(event.token, Token::End | Token::StreamEnd)).then_some(event))
    }

    fn node(&mut self, event: Event, depth: usize) -> Result<Node, Diagnostic> {
        let position = self.source.at(event.mark.line, event.mark.column);
        check_depth(depth).map_err(|error| error.at(&position))?;
        let tag = event.tag.as_deref().filter(|tag| *tag != "!");
        let tag = tag.filter(|tag| !self.ignores_tags || tag.starts_with(STANDARD_TAG));
        let outer_trust = self.trusted;
        self.trusted &= tag != Some("!unsafe");
        let kind = match event.token {
            Token::Alias(name) => {
                return self.alias(&name, depth).map_err(|error| error.at(&position));
            }
            Token::Scalar { text, plain } => {
                let value = self.scalar(&text, plain, tag, &position);
                if let (true, None, Ok(value)) = (plain, tag, &value) {
                    let doubt = self.key.as_str().and_then(|key| explain::doubt(key, &text, value));
                    let doubt = doubt.or_else(|| explain::doubtful_text(&text, &position));
                    self.warnings.extend(doubt.map(|it| it.at(&position)));
                }
                value.map(Kind::Scalar)
            }
            Token::ListStart => self.list(tag, depth),
            _ => self.map(tag, depth),
        };
        self.trusted = outer_trust;
        let node = Node { kind: kind.map_err(|error| error.at(&position))?, position };
        if let Some(anchor) = event.anchor {
            let copy = self.copies.of(&node, depth).map_err(|error| error.at(&node.position))?;
            self.anchors.insert(anchor, copy);
        }
        Ok(node)
    }

    fn alias(&mut self, name: &str, depth: usize) -> Result<Node, Diagnostic> {
        let node = self.anchors.get(name).ok_or_else(|| {
            Diagnostic::syntax(format!(
                "YAML parsing failed: No anchor `&{name}` ends before this alias"
            ))
            .help("text that starts with `*` needs quotes")
        })?;
        self.copies.of(node, depth)
    }

    fn scalar(
        &self,
        text: &str,
        plain: bool,
        tag: Option<&str>,
        position: &Position,
    ) -> Result<Value, Diagnostic> {
        let string =
            || if self.trusted { Value::written(text, Some(position)) } else { text.into() };
        // Ansible 2.19 types a scalar that is tagged `!unsafe` even if it is quoted.
        let plain = plain || tag == Some("!unsafe");
        let Some(tag) = tag.filter(|tag| *tag != "!unsafe") else {
            let resolved = plain.then(|| scalar::resolve(text)).flatten();
            return Ok(resolved.filter(|it| self.is_typed || it.is_null()).unwrap_or_else(string));
        };
        if matches!(tag, "!vault" | "!vault-encrypted") {
            let position = Some(position.clone());
            return Ok(Value::Vault(Arc::new(Written { text: text.into(), position })));
        }
        match tag.strip_prefix(STANDARD_TAG).ok_or_else(|| unknown_tag(tag))? {
            "str" | "python/unicode" => Ok(string()),
            name => scalar::construct(name, text).ok_or_else(|| {
                Diagnostic::syntax(format!(
                    "YAML parsing failed: This value is not a valid `!!{name}`"
                ))
            }),
        }
    }

    fn list(&mut self, tag: Option<&str>, depth: usize) -> Result<Kind, Diagnostic> {
        let tag = collection_tag(tag, &["seq", "omap", "pairs"])?;
        let mut items = Vec::new();
        while let Some(event) = self.next_child()? {
            let mut item = self.node(event, depth + 1)?;
            if let (Some("omap" | "pairs"), Kind::Map(entries)) = (tag, &mut item.kind) {
                item.kind = Kind::List(entries.drain(..).flat_map(<[Node; 2]>::from).collect());
            }
            items.push(item);
        }
        Ok(Kind::List(items))
    }

    fn map(&mut self, tag: Option<&str>, depth: usize) -> Result<Kind, Diagnostic> {
        let tag = collection_tag(tag, &["map", "set", "python/dict"])?;
        let (mut merged, mut own) = (Entries::new(), Entries::new());
        let outer_key = std::mem::take(&mut self.key);
        while let Some(event) = self.next_child()? {
            let is_merge = plain_text(&event) == Some("<<");
            let doubt = plain_text(&event).and_then(explain::doubtful_key);
            let key = self.node(event, depth + 1)?;
            self.warnings.extend(doubt.map(|it| it.at(&key.position)));
            let Kind::Scalar(name) = &key.kind else {
                return Err(explain::key_is_not_scalar(&key));
            };
            let event = self.next_event()?;
            self.key = name.clone();
            let value = self.node(event, depth + 1)?;
            self.key = Value::Null;
            if is_merge {
                merge(&mut merged, value)?;
                continue;
            }
            if let Some((first, _)) = own.get(name) {
                self.duplicate(name, first, &key)?;
            }
            own.insert(name.clone(), (key, value));
        }
        self.key = outer_key;
        merged.extend(own);
        let entries = merged.into_values();
        Ok(match tag {
            Some("set") => Kind::List(entries.map(|(key, _)| key).collect()),
            _ => Kind::Map(entries.collect()),
        })
    }

    fn duplicate(&mut self, name: &Value, first: &Node, again: &Node) -> Result<(), Diagnostic> {
        let line = first.position.line;
        let message =
            format!("Found duplicate mapping key '{name}', which is already on line {line}");
        match self.duplicates {
            DuplicateKeys::Error => return Err(Diagnostic::syntax(message).at(&again.position)),
            DuplicateKeys::Warn => self.warnings.push(
                Diagnostic::warning(format!("{message}; the last value wins")).at(&again.position),
            ),
            DuplicateKeys::Ignore => {}
        }
        Ok(())
    }
}

fn plain_text(event: &Event) -> Option<&str> {
    match &event.token {
        Token::Scalar { text, plain: true } if event.tag.is_none() => Some(text),
        _ => None,
    }
}

/// Adds the value of a `<<` key. Of a list of maps, the earlier ones win.
fn merge(into: &mut Entries, value: Node) -> Result<(), Diagnostic> {
    let maps = match value.kind {
        Kind::List(maps) => maps,
        _ => vec![value],
    };
    for map in maps.into_iter().rev() {
        let Kind::Map(entries) = map.kind else {
            let message = "YAML parsing failed: `<<` takes a map or a list of maps";
            return Err(Diagnostic::syntax(message).at(&map.position));
        };
        into.extend(entries.into_iter().map(|entry| (entry.0.to_value(), entry)));
    }
    Ok(())
}

fn collection_tag<'t>(tag: Option<&'t str>, known: &[&str]) -> Result<Option<&'t str>, Diagnostic> {
    let name = |tag: &'t str| tag.strip_prefix(STANDARD_TAG).filter(|name| known.contains(name));
    tag.filter(|tag| *tag != "!unsafe")
        .map(|tag| name(tag).ok_or_else(|| unknown_tag(tag)))
        .transpose()
}

fn unknown_tag(tag: &str) -> Diagnostic {
    let tag = tag.replace(STANDARD_TAG, "!!");
    Diagnostic::syntax(format!("YAML parsing failed: The tag `{tag}` means nothing here"))
        .help("text that starts with `!` needs quotes")
}
