//! A module's parameters: one struct yields the reader, the validation and the documentation.

use refit_value::source::did_you_mean;
use refit_value::{Map, Value};

use super::coerce::{FromParam, ParamKind};

/// Implemented by `#[derive(Params)]`.
pub trait Params: Sized {
    fn signature() -> Signature;

    /// Takes its fields out of arguments that went through [`Signature::bind`].
    fn read(arguments: &mut Map) -> Result<Self, ParamError>;

    /// Checks a task's arguments, and reads them.
    fn from_arguments(module: &str, arguments: Map) -> Result<Self, ParamError> {
        Self::read(&mut Self::signature().bind(module, arguments)?)
    }
}

#[derive(Debug)]
pub struct Signature {
    pub doc: &'static str,
    pub params: Vec<Param>,
    /// Parameters that are left to Ansible's own module, each with its default or with "".
    pub lacked: Vec<(&'static str, &'static str)>,
    /// Whether any other name is accepted too, as by `set_fact`.
    pub is_open: bool,
}

#[derive(Debug)]
pub struct Param {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub doc: &'static str,
    pub kind: ParamKind,
    pub default: Option<Value>,
    pub required: bool,
    pub secret: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum ParamError {
    #[error("Unsupported parameters for ({module}) module: {name}. {hint}")]
    Unknown { module: String, name: String, hint: String },
    #[error("missing required arguments: {0}")]
    Missing(String),
    #[error("value of {name} must be {expected}, got: {value}")]
    Invalid { name: &'static str, expected: ParamKind, value: Value },
}

impl Signature {
    pub fn new(doc: &'static str, lacked: &[&'static str]) -> Self {
        let lacked = lacked.iter().map(|&entry| entry.split_once('=').unwrap_or((entry, "")));
        Self { doc, params: Vec::new(), lacked: lacked.collect(), is_open: false }
    }

    pub fn param<T: FromParam>(
        mut self,
        name: &'static str,
        aliases: &'static [&'static str],
        doc: &'static str,
        default: Option<Value>,
        required: bool,
        secret: bool,
    ) -> Self {
        let required = required || (default.is_none() && T::absent().is_none());
        self.params.push(Param { name, aliases, doc, kind: T::KIND, default, required, secret });
        self
    }

    pub fn include(mut self, other: Self) -> Self {
        self.params.extend(other.params);
        self.lacked.extend(other.lacked);
        self.is_open |= other.is_open;
        self
    }

    pub fn open(mut self) -> Self {
        self.is_open = true;
        self
    }

    pub fn find(&self, name: &str) -> Option<&Param> {
        self.params.iter().find(|param| param.name == name || param.aliases.contains(&name))
    }

    /// Whether the module takes the parameter, or is known to lack it.
    pub fn knows(&self, name: &str) -> bool {
        self.is_open || self.find(name).is_some() || self.lacked_default(name).is_some()
    }

    /// Whether this asks for more than the default of a parameter that the module lacks.
    pub fn lacks(&self, name: &str, value: &Value) -> bool {
        self.lacked_default(name).is_some_and(|default| match default.parse::<bool>() {
            _ if value.is_null() => false,
            Ok(default) => value.to_bool() != Some(default),
            Err(_) => value.to_string() != default,
        })
    }

    fn lacked_default(&self, name: &str) -> Option<&'static str> {
        self.lacked.iter().find(|(lacked, _)| *lacked == name).map(|(_, default)| *default)
    }

    /// Fails unless the module [knows](Self::knows) the parameter `name`.
    pub fn check_name(&self, module: &str, name: &str) -> Result<(), ParamError> {
        let (module, owned) = (module.to_owned(), name.to_owned());
        if self.knows(name) {
            return Ok(());
        }
        let mut names: Vec<_> = self.params.iter().map(|param| param.name).collect();
        names.extend(self.lacked.iter().map(|(name, _)| *name));
        names.sort_unstable();
        let hint = did_you_mean(name, &names).map_or_else(
            || format!("Supported parameters include: {}.", names.join(", ")),
            |suggestion| format!("Hint: {suggestion}"),
        );
        Err(ParamError::Unknown { module, name: owned, hint })
    }

    /// Checks names, replaces aliases and fills in defaults. A null counts as not given.
    pub fn bind(&self, module: &str, arguments: Map) -> Result<Map, ParamError> {
        let mut bound = Map::new();
        for (key, value) in arguments {
            let name = key.to_string();
            match self.find(&name) {
                Some(param) if value.is_null() && param.kind != ParamKind::Any => {}
                Some(param) => bound.set(param.name, value),
                None if self.lacked_default(&name).is_some() && !self.lacks(&name, &value) => {}
                None => {
                    self.check_name(module, &name)?;
                    bound.set(key, value);
                }
            }
        }
        let mut missing = Vec::new();
        for param in &self.params {
            match &param.default {
                _ if bound.contains_key(param.name) => {}
                Some(default) => bound.set(param.name, default),
                None if param.required => missing.push(param.name),
                None => {}
            }
        }
        if missing.is_empty() { Ok(bound) } else { Err(ParamError::Missing(missing.join(", "))) }
    }
}

/// Reads one field. Called by `#[derive(Params)]`.
pub fn take_param<T: FromParam>(arguments: &mut Map, name: &'static str) -> Result<T, ParamError> {
    match arguments.take(name) {
        Some(value) => {
            T::from_param(&value).ok_or(ParamError::Invalid { name, expected: T::KIND, value })
        }
        None => T::absent().ok_or_else(|| ParamError::Missing(name.into())),
    }
}
