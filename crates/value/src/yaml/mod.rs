//! YAML as Ansible reads and writes it: libyaml's grammar, YAML 1.1 scalars, and a position on every node.
//!
//! Kubernetes' files are YAML 1.1 too, so they are also read here. `yaml_serde` follows YAML 1.2,
//! in which `defaultMode: 0644` and `hostNetwork: yes` are strings.

mod compose;
mod dump;
mod explain;
mod json;
mod libyaml;
mod limits;
mod node;
mod scalar;

use std::sync::Arc;

use compose::Composer;
pub use dump::{dump, dump_blocks, dump_data};
pub use explain::doubt;
use json::Json;
pub use libyaml::emitter::Style;
pub use node::{Kind, Node};

use crate::source::{Diagnostic, Position, Source};
use crate::{Map, Value, Written};

/// What to do when a key appears twice in one map. Unless that is an error, the last value wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DuplicateKeys {
    #[default]
    Warn,
    Error,
    Ignore,
}

/// Reads a file of the user's: one YAML or JSON document, whose strings may be templates.
pub fn load(source: &Arc<Source>, warnings: &mut Vec<Diagnostic>) -> Result<Node, Diagnostic> {
    load_with(source, DuplicateKeys::default(), warnings)
}

pub fn load_with(
    source: &Arc<Source>,
    duplicates: DuplicateKeys,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Node, Diagnostic> {
    // JSON comes first, as in Ansible: YAML 1.1 reads `1e3` and surrogate pairs differently.
    if let Err(error) = Value::from_json(source.text()) {
        let document = Composer::new(source, duplicates, warnings).only_document()?;
        warnings.extend(explain::not_json(source, &error).filter(|_| !document.is_null()));
        return Ok(document);
    }
    let mut json = Json::new(source);
    let mut document = json.only_document();
    json::trust(&mut document);
    warnings.append(&mut json.warnings);
    Ok(document)
}

/// One document of data, in which a version such as `1.10` stays the text that it was written as.
pub fn load_untyped(source: &Arc<Source>) -> Result<Node, Diagnostic> {
    if Value::from_json(source.text()).is_ok() {
        return Ok(Json::new(source).untyped().only_document());
    }
    Composer::for_data(source, &mut Vec::new()).untyped().only_document()
}

/// Lets the strings in JSON be templates. `__ansible_unsafe` and `__ansible_vault` are how Ansible
/// writes `!unsafe` and `!vault` in JSON, and keep that meaning.
pub fn trust_json(value: &Value, position: Option<&Position>) -> Value {
    if let Some(text @ Value::Str(_)) = value.get("__ansible_unsafe") {
        return text.clone();
    }
    if let Some(Value::Str(text)) = value.get("__ansible_vault") {
        return Value::Vault(Arc::new(Written { text: text.clone(), position: position.cloned() }));
    }
    let trust = |value| trust_json(value, position);
    match value {
        Value::List(items) => items.iter().map(trust).collect(),
        Value::Map(map) => map.iter().map(|(k, v)| (k, trust(v))).collect::<Map>().into(),
        scalar => scalar.trusted(position),
    }
}

/// Reads one document as data: nothing in the result is a template.
pub fn load_data(text: &str) -> Result<Value, Diagnostic> {
    let source = Source::new("<yaml>", text);
    let mut warnings = Vec::new();
    let document = Composer::for_data(&source, &mut warnings).only_document()?;
    Ok(document.to_value())
}

/// Like [`load_data`], for any number of documents.
pub fn load_all_data(text: &str) -> Result<Vec<Value>, Diagnostic> {
    let source = Source::new("<yaml>", text);
    let mut warnings = Vec::new();
    let mut composer = Composer::for_data(&source, &mut warnings);
    std::iter::from_fn(|| composer.next_document().transpose())
        .map(|document| Ok(document?.to_value()))
        .collect()
}

/// Any number of documents, for a caller that converts each scalar itself: `1.30` and `22:00` stay text.
pub fn load_all_as_written(source: &Arc<Source>) -> Result<Vec<Node>, Diagnostic> {
    let mut warnings = Vec::new();
    let mut composer = Composer::as_written(source, &mut warnings);
    std::iter::from_fn(|| composer.next_document().transpose()).collect()
}

#[cfg(test)]
mod tests;
