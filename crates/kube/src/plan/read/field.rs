//! Reads the fields of a manifest, and says of each mistake where it is.

use std::cell::RefCell;
use std::fmt::Display;
use std::time::Duration;

use refit_value::Value;
use refit_value::source::{Diagnostic, Position, did_you_mean};
use refit_value::yaml::{self, Kind, Node};

use crate::plan::labels;

pub type Read<T> = Result<T, Diagnostic>;

/// Bounded, so that adding one to the clock cannot overflow.
pub const LONGEST: Duration = Duration::from_secs(1_000_000_000);

#[derive(Clone)]
pub struct Field<'a> {
    pub node: &'a Node,
    /// Such as `spec.secrets[0].name`.
    path: String,
    /// Of its key: a map or a list begins on a later line.
    pub position: &'a Position,
    warnings: &'a RefCell<Vec<Diagnostic>>,
}

impl<'a> Field<'a> {
    pub fn root(node: &'a Node, warnings: &'a RefCell<Vec<Diagnostic>>) -> Self {
        Self { node, path: String::new(), position: &node.position, warnings }
    }

    pub fn error(&self, complaint: impl Display) -> Diagnostic {
        Diagnostic::invalid(self.sentence(complaint)).at(self.position)
    }

    pub fn warn(&self, complaint: impl Display) {
        let warning = Diagnostic::warning(self.sentence(complaint)).at(self.position);
        self.warnings.borrow_mut().push(warning);
    }

    fn sentence(&self, complaint: impl Display) -> String {
        match self.path.as_str() {
            "" => format!("this document {complaint}"),
            path => format!("`{path}` {complaint}"),
        }
    }

    pub fn entries(&self) -> Read<Vec<(String, Self)>> {
        let Kind::Map(entries) = &self.node.kind else { return Err(self.error("must be a map")) };
        let entry = |(key, node): &'a (Node, Node)| {
            let name = key.to_value().json_key();
            let path = format!("{}.{name}", self.path).trim_start_matches('.').to_owned();
            (name, Self { node, path, position: &key.position, warnings: self.warnings })
        };
        Ok(entries.iter().map(entry).collect())
    }

    /// Refuses any field but these, which are separated by spaces.
    pub fn allow(&self, known: &str) -> Read<()> {
        let is_known = |name: &str| known.split_whitespace().any(|other| other == name);
        let Some((name, field)) = self.entries()?.into_iter().find(|(name, _)| !is_known(name))
        else {
            return Ok(());
        };
        let all: Vec<_> = known.split_whitespace().collect();
        let help = did_you_mean(&name, &all)
            .unwrap_or_else(|| format!("the fields here are {}", all.join(", ")));
        Err(field.error("is not a known field").help(help))
    }

    /// A null counts as not given.
    pub fn get(&self, name: &str) -> Option<Self> {
        let (_, field) = self.entries().ok()?.into_iter().find(|(other, _)| other == name)?;
        (!field.is_null()).then_some(field)
    }

    pub fn require(&self, name: &str) -> Read<Self> {
        self.entries()?;
        self.get(name).ok_or_else(|| self.error(format!("lacks `{name}`")))
    }

    pub fn optional<T>(&self, name: &str, read: impl FnOnce(&Self) -> Read<T>) -> Read<Option<T>> {
        self.get(name).as_ref().map(read).transpose()
    }

    pub fn or_default<T: Default>(
        &self,
        name: &str,
        read: impl FnOnce(&Self) -> Read<T>,
    ) -> Read<T> {
        Ok(self.optional(name, read)?.unwrap_or_default())
    }

    pub fn each<T>(&self, name: &str, read: impl FnMut(&Self) -> Read<T>) -> Read<Vec<T>> {
        self.or_default(name, Self::items)?.iter().map(read).collect()
    }

    pub fn items(&self) -> Read<Vec<Self>> {
        let Kind::List(items) = &self.node.kind else { return Err(self.error("must be a list")) };
        let item = |(index, node): (usize, &'a Node)| {
            let path = format!("{}[{index}]", self.path);
            Self { node, path, position: &node.position, warnings: self.warnings }
        };
        Ok(items.iter().enumerate().map(item).collect())
    }

    pub fn is_null(&self) -> bool {
        self.node.is_null()
    }

    pub fn text(&self) -> Read<String> {
        match &self.node.kind {
            Kind::Scalar(Value::Vault(_)) => {
                Err(self.error("is a `!vault` string, which only a Secret's values may be"))
            }
            Kind::Scalar(Value::Null) => Ok(String::new()),
            Kind::Scalar(value) if !value.json_key().contains('\0') => Ok(value.json_key()),
            _ => Err(self.error("must be text")),
        }
    }

    /// Text that passes a test. `rule` finishes "must be ...".
    pub fn checked(&self, is_valid: impl FnOnce(&str) -> bool, rule: impl Display) -> Read<String> {
        let text = self.text()?;
        if is_valid(&text) { Ok(text) } else { Err(self.error(format!("must be {rule}"))) }
    }

    pub fn one_of(&self, words: &[&str]) -> Read<String> {
        self.checked(|text| words.contains(&text), format!("one of {}", words.join(", ")))
    }

    pub fn name(&self) -> Read<String> {
        self.checked(labels::is_name, "a name of lowercase letters, digits, - and .")
    }

    pub fn flag(&self) -> Read<bool> {
        let flag = self.text().ok().and_then(|text| Value::from(text).to_bool());
        flag.ok_or_else(|| self.error("must be true or false"))
    }

    /// In any of YAML's spellings, since modes are written as `0755`.
    pub fn integer(&self) -> Read<i64> {
        let text = self.text().unwrap_or_default().replacen("0o", "0", 1);
        match yaml::load_data(&text) {
            Ok(Value::Int(number)) => Ok(number),
            _ => Err(self.error("must be a whole number")),
        }
    }

    pub fn count<T: TryFrom<i64>>(&self) -> Read<T> {
        T::try_from(self.integer()?).map_err(|_| self.error("is negative or too large"))
    }

    pub fn duration(&self) -> Read<Duration> {
        let duration = humantime::parse_duration(&self.text()?);
        let refusal = |_| self.error("must be a time with a unit, such as 90s or 1h30m");
        Ok(duration.map_err(refusal)?.min(LONGEST))
    }

    /// Absolute, with no empty or dotted parts. Mount tables and ctr's flags cannot hold the rest.
    pub fn path_below(&self, folder: &str) -> Read<String> {
        let is_odd = |c: char| c.is_whitespace() || c.is_control() || "\\,=\"".contains(c);
        let text = self.checked(
            |text| !text.contains(is_odd) && text.split('/').all(|part| part != ".."),
            "a path without `..`, spaces or any of \\ , = \"",
        )?;
        let whole = if text.starts_with('/') { text } else { format!("{folder}/{text}") };
        let parts: Vec<_> = whole.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        Ok(format!("/{}", parts.join("/")))
    }
}
