//! The keys of one rule, each read as its type or refused at its line.

use std::str::FromStr;

use refit_value::Value;
use refit_value::source::{Diagnostic, did_you_mean};
use refit_value::yaml::{Kind, Node};

use crate::preflight::object::Tree;

pub struct Reader<'a>(pub &'a Node);

impl Reader<'_> {
    pub fn has(&self, key: &str) -> bool {
        self.0.below(&[key]).is_some()
    }

    /// At the key's value, or at the rule if it lacks that key.
    pub fn refuse(&self, key: &str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::invalid(message).at(&self.0.below(&[key]).unwrap_or(self.0).position)
    }

    pub fn allow_only(&self, known: &[&str]) -> Result<(), Diagnostic> {
        for (key, _) in self.0.fields() {
            let name = key.scalar_text().unwrap_or_default();
            if !known.contains(&&*name) {
                let help = did_you_mean(&name, known)
                    .unwrap_or_else(|| format!("its keys are {}", known.join(", ")));
                let message = format!("this kind of rule has no key `{name}`");
                return Err(Diagnostic::invalid(message).at(&key.position).help(help));
            }
        }
        Ok(())
    }

    pub fn optional<T: FromStr<Err: ToString>>(&self, key: &str) -> Result<Option<T>, Diagnostic> {
        self.0.below(&[key]).map(|node| parse(key, node)).transpose()
    }

    pub fn required<T: FromStr<Err: ToString>>(&self, key: &str) -> Result<T, Diagnostic> {
        self.optional(key)?.ok_or_else(|| self.refuse(key, format!("this rule needs `{key}`")))
    }

    /// One value is a list of one.
    pub fn list<T: FromStr<Err: ToString>>(&self, key: &str) -> Result<Vec<T>, Diagnostic> {
        let Some(node) = self.0.below(&[key]) else { return Ok(Vec::new()) };
        match &node.kind {
            Kind::List(items) if items.is_empty() => {
                Err(self.refuse(key, format!("`{key}` is empty")))
            }
            Kind::List(items) => items.iter().map(|item| parse(key, item)).collect(),
            _ => Ok(vec![parse(key, node)?]),
        }
    }
}

fn parse<T: FromStr<Err: ToString>>(key: &str, node: &Node) -> Result<T, Diagnostic> {
    let refuse = |message: String| Diagnostic::invalid(message).at(&node.position);
    if let Kind::Scalar(Value::Float(_)) = node.kind {
        let error = refuse(format!("`{key}` was read as a number, and 1.30 would become 1.3"));
        return Err(error.help("put it in quotes"));
    }
    let text = node.scalar_text().ok_or_else(|| refuse(format!("`{key}` must be text")))?;
    text.parse().map_err(|error: T::Err| refuse(format!("`{key}`: {}", error.to_string())))
}
