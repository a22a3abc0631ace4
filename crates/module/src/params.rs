//! A module's parameters: one struct yields the reader, the validation and the documentation.

use refit_value::source::did_you_mean;
use refit_value::{Map, Value};

use super::coerce::{FromParam, ParamKind};

/// Implemented by `#[derive(Params)]`.
pub trait Params: Sized {
    fn signature() -> Signature;

    /// Takes its fields out of arguments that went through [`Signature::bind`].
    fn read(arguments: &mut Map) -> Result<Self, ParamError>;
}

#[derive(Debug)]
pub struct Signature {
    pub doc: &'static str,
    pub params: Vec<Param>,
    /// Parameters that Ansible has and refit does not.
    pub refused: Vec<&'static str>,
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
    #[error("refit's {module} module does not implement the parameter `{name}`")]
    Refused { module: String, name: String },
    #[error("missing required arguments: {0}")]
    Missing(String),
    #[error("value of {name} must be {expected}, got: {value}")]
    Invalid { name: &'static str, expected: ParamKind, value: Value },
}

impl Signature {
    pub fn new(doc: &'static str, refused: &[&'static str]) -> Self {
        Self { doc, params: Vec::new(), refused: refused.to_vec(), is_open: false }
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
        self.refused.extend(other.refused);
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

    /// Fails if the module does not take the parameter `name`.
    pub fn check_name(&self, module: &str, name: &str) -> Result<(), ParamError> {
        let (module, owned) = (module.to_owned(), name.to_owned());
        if self.find(name).is_some() {
            return Ok(());
        }
        if self.refused.contains(&name) {
            return Err(ParamError::Refused { module, name: owned });
        }
        if self.is_open {
            return Ok(());
        }
        let mut names: Vec<_> = self.params.iter().map(|param| param.name).collect();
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
                None if value.is_null() && self.refused.contains(&name.as_str()) => {}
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
