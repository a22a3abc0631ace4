use std::fmt;

use refit_value::Text;
use refit_value::source::{Diagnostic, Position, Problem};

use super::plugins::Plugin;
use super::regex::RegexError;

/// A [`TemplateError`] for a value that Python would refuse, from `format!` arguments.
macro_rules! invalid {
    ($($words:tt)*) => {
        $crate::TemplateError::from($crate::error::Fault::Invalid(
            format!($($words)*),
        ))
    };
}

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("'{0}' is undefined")]
    UndefinedVariable(Text),
    #[error("object of type '{owner}' has no attribute {name}")]
    NoAttribute { owner: &'static str, name: String },
    #[error("{0}")]
    Undefined(String),
    #[error("the inline if-expression evaluated to false and no else section was defined")]
    NoElse,
    #[error("syntax error in template: {0}")]
    Syntax(String),
    #[error("no {0} named '{1}'")]
    Unknown(Plugin, String),
    #[error("{0}")]
    Unavailable(String),
    #[error("recursive loop detected in template: {0}")]
    Cycle(Text),
    #[error("the template {0}")]
    Limit(&'static str),
    #[error("{why}")]
    Undecryptable { why: String, vault_text: Text },
    #[error("{0}")]
    Invalid(String),
}

/// Why a template gave no value.
#[derive(Clone, Debug)]
pub struct TemplateError(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    fault: Fault,
    /// The filter, test or lookup that failed.
    plugin: Option<(Plugin, String)>,
    position: Option<Position>,
    help: Option<String>,
}

impl TemplateError {
    pub fn is_undefined(&self) -> bool {
        use Fault::{NoAttribute, NoElse, Undefined, UndefinedVariable};
        matches!(self.0.fault, UndefinedVariable(_) | NoAttribute { .. } | Undefined(_) | NoElse)
    }

    /// A plugin does not exist, or cannot be had.
    pub(super) fn is_absent_plugin(&self) -> bool {
        matches!(self.0.fault, Fault::Unknown(..) | Fault::Unavailable(_))
    }

    pub fn diagnostic(&self) -> Diagnostic {
        let mut diagnostic = Diagnostic::new(Problem::Invalid, self.to_string());
        if matches!(self.0.fault, Fault::Unavailable(_)) {
            diagnostic.problem = Problem::Missing;
        }
        diagnostic.position.clone_from(&self.0.position);
        diagnostic.maybe_help(self.0.help.clone())
    }

    pub(super) fn fault(&self) -> &Fault {
        &self.0.fault
    }

    /// Sets the position, unless a more exact one is known already.
    pub fn at(mut self, position: Option<&Position>) -> Self {
        if self.0.position.is_none() {
            self.0.position = position.cloned();
            // The parser quotes the word that it could not read.
            if let Fault::Syntax(detail) = &mut self.0.fault
                && position.is_some_and(Position::holds_secret)
            {
                *detail = "if the braces are part of a secret, mark it `!unsafe`".into();
            }
        }
        self
    }

    pub(super) fn help(mut self, help: Option<String>) -> Self {
        self.0.help = help;
        self
    }

    /// Blames a plugin, unless the fault lies in another template that it happened to read.
    pub(super) fn within(mut self, plugin: Plugin, name: &str) -> Self {
        if matches!(self.0.fault, Fault::Invalid(_)) && self.0.position.is_none() {
            self.0.plugin.get_or_insert_with(|| (plugin, name.to_owned()));
        }
        self
    }
}

impl From<Fault> for TemplateError {
    fn from(fault: Fault) -> Self {
        Self(Box::new(Details { fault, plugin: None, position: None, help: None }))
    }
}

impl From<RegexError> for TemplateError {
    fn from(error: RegexError) -> Self {
        invalid!("{error}")
    }
}

impl fmt::Display for TemplateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((plugin, name)) = &self.0.plugin {
            write!(f, "the {plugin} '{name}' failed: ")?;
        }
        self.0.fault.fmt(f)
    }
}

impl std::error::Error for TemplateError {}
