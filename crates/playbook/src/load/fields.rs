//! Takes the keywords out of one YAML mapping, and refuses those that nobody took.

use std::sync::Arc;

use refit_value::source::{Diagnostic, Position, did_you_mean};
use refit_value::yaml::{Kind, Node};
use refit_value::{Map, Value};

use crate::{Condition, Keyword, Keywords};

pub struct Fields<'a> {
    pub position: &'a Position,
    /// The mapping as an error names it: "a Task".
    what: &'static str,
    remaining: Vec<Field<'a>>,
    known: Vec<&'static str>,
}

pub struct Field<'a> {
    pub name: String,
    pub position: &'a Position,
    pub value: &'a Node,
}

impl<'a> Fields<'a> {
    pub fn of(node: &'a Node, what: &'static str) -> Result<Self, Diagnostic> {
        let Kind::Map(entries) = &node.kind else {
            let found = node.to_value().type_name();
            let message = format!("{what} must be a mapping, not a {found}");
            return Err(Diagnostic::syntax(message).at(&node.position));
        };
        let field = |(key, value): &'a (Node, Node)| Field {
            name: key.to_value().to_string(),
            position: &key.position,
            value,
        };
        let remaining = entries.iter().map(field).collect();
        Ok(Self { position: &node.position, what, remaining, known: Vec::new() })
    }

    pub fn remaining(&self) -> &[Field<'a>] {
        &self.remaining
    }

    pub fn has(&self, name: &str) -> bool {
        self.remaining.iter().any(|field| field.name == name)
    }

    pub fn take_where(&mut self, wanted: impl Fn(&str) -> bool) -> Vec<Field<'a>> {
        self.remaining.extract_if(.., |field| wanted(&field.name)).collect()
    }

    /// A keyword's node, unless it is absent or null.
    pub fn node(&mut self, name: &'static str) -> Option<&'a Node> {
        self.known.push(name);
        let index = self.remaining.iter().position(|field| field.name == name)?;
        Some(self.remaining.remove(index).value).filter(|node| !node.is_null())
    }

    pub fn value(&mut self, name: &'static str) -> Option<Value> {
        self.node(name).map(Node::to_value)
    }

    pub fn flag(&mut self, name: &'static str, default: bool) -> Result<bool, Diagnostic> {
        let Some(node) = self.node(name) else { return Ok(default) };
        let refusal =
            || Diagnostic::syntax(format!("`{name}` must be a boolean")).at(&node.position);
        node.to_value().to_bool().ok_or_else(refusal)
    }

    /// A keyword that takes one value or a list of them.
    pub fn many(&mut self, name: &'static str) -> &'a [Node] {
        match self.node(name) {
            None => &[],
            Some(Node { kind: Kind::List(items), .. }) => items,
            Some(node) => std::slice::from_ref(node),
        }
    }

    pub fn values(&mut self, name: &'static str) -> Vec<Value> {
        self.many(name).iter().map(Node::to_value).collect()
    }

    pub fn conditions(&mut self, name: &'static str) -> Vec<Condition> {
        let condition =
            |node: &Node| Condition { value: node.to_value(), position: node.position.clone() };
        self.many(name).iter().map(condition).collect()
    }

    pub fn vars(&mut self) -> Result<Arc<Map>, Diagnostic> {
        let Some(node) = self.node("vars") else { return Ok(Arc::default()) };
        let Value::Map(vars) = node.to_value() else {
            return Err(Diagnostic::syntax("`vars` must be a mapping").at(&node.position));
        };
        match vars.keys().map(Value::to_string).find(|name| !is_variable_name(name)) {
            Some(name) => Err(invalid_variable_name(&name).at(&node.position)),
            None => Ok(vars),
        }
    }

    /// Adds this mapping's inheritable keywords, except `vars`, to those of its surroundings.
    pub fn keywords(&mut self, outer: &Keywords) -> Result<Keywords, Diagnostic> {
        let mut keywords = outer.clone();
        for (keyword, name) in Keyword::NAMES {
            keywords.settings.extend(self.value(name).map(|value| (keyword, value)));
        }
        keywords.when.extend(self.conditions("when"));
        keywords.tags.extend(self.tags());
        keywords.environment.extend(self.values("environment"));
        keywords.module_defaults.extend(self.values("module_defaults"));
        keywords.collections.splice(..0, self.values("collections").iter().map(Value::to_string));
        if let Some(debugger) =
            self.node("debugger").filter(|node| node.to_value() != "never".into())
        {
            return Err(Diagnostic::unsupported("refit has no interactive task debugger")
                .at(&debugger.position)
                .help("remove `debugger`; a failed task's output is in the run folder"));
        }
        Ok(keywords)
    }

    pub fn tags(&mut self) -> Vec<Value> {
        match self.value("tags") {
            Some(Value::Str(text)) => text.split(',').map(|tag| tag.trim().into()).collect(),
            other => other.unwrap_or_default().one_or_many().to_vec(),
        }
    }

    /// The help line for a name that is probably a slip of a keyword taken so far.
    pub fn suggest(&self, name: &str) -> Option<String> {
        did_you_mean(name, &self.known)
    }

    pub fn refuse(&self, field: &Field<'_>) -> Diagnostic {
        Diagnostic::syntax(format!("'{}' is not a valid attribute for {}", field.name, self.what))
            .at(field.position)
            .maybe_help(self.suggest(&field.name))
    }

    pub fn finish(self) -> Result<(), Diagnostic> {
        self.remaining.first().map_or(Ok(()), |field| Err(self.refuse(field)))
    }
}

/// The items of a node that must be a list or empty.
pub fn list<'a>(node: &'a Node, what: &str) -> Result<&'a [Node], Diagnostic> {
    match &node.kind {
        Kind::List(items) => Ok(items),
        _ if node.is_null() => Ok(&[]),
        _ => {
            let found = node.to_value().type_name();
            Err(Diagnostic::syntax(format!("{what} must be a list, not a {found}"))
                .at(&node.position))
        }
    }
}

pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !["true", "false", "none", "True", "False", "None", "not"].contains(&name)
}

pub fn invalid_variable_name(name: &str) -> Diagnostic {
    Diagnostic::syntax(format!("Invalid variable name '{name}'"))
        .help("a name has letters, digits and underscores, and does not start with a digit")
}
