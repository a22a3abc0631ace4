//! Turns the text of a template into a tree, once.

mod lower;
mod options;
mod parse;
pub mod tree;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

pub use options::Syntax;
use parking_lot::RwLock;
use tree::Template;

use refit_value::source::Source;

use super::error::Fault;
use super::{Result, TemplateError};

/// Conditions that templates write are endless in number, so the cache starts again at this size.
const MAX_CACHED: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// A YAML string, where backslashes inside `{{ }}` are plain characters.
    Inline,
    File,
    /// A bare expression.
    Expression,
    /// A bare expression whose strings may hold templates.
    Condition,
}

impl Mode {
    fn is_expression(self) -> bool {
        matches!(self, Self::Expression | Self::Condition)
    }
}

struct SyntaxError {
    message: String,
    line: usize,
}

pub fn compile(text: &str, mode: Mode) -> Result<Arc<Template>> {
    cached(text, mode, None).map_err(|error| Fault::Syntax(error.message).into())
}

pub fn compile_file(source: &Arc<Source>, syntax: &Syntax) -> Result<Arc<Template>> {
    cached(source.text(), Mode::File, Some(syntax)).map_err(|error| {
        TemplateError::from(Fault::Syntax(error.message)).at(Some(&source.at(error.line, 1)))
    })
}

fn cached(
    text: &str,
    mode: Mode,
    syntax: Option<&Syntax>,
) -> std::result::Result<Arc<Template>, SyntaxError> {
    type Variant = (Mode, Option<Syntax>, Arc<Template>);
    static CACHE: LazyLock<RwLock<HashMap<Box<str>, Vec<Variant>>>> =
        LazyLock::new(RwLock::default);
    if let Some(variants) = CACHE.read().get(text)
        && let Some((.., known)) =
            variants.iter().find(|(m, s, _)| *m == mode && s.as_ref() == syntax)
    {
        return Ok(Arc::clone(known));
    }
    let template = Arc::new(parse::parse(text, mode, syntax.cloned().unwrap_or_default())?);
    let mut cache = CACHE.write();
    if cache.len() >= MAX_CACHED {
        cache.clear();
    }
    cache.entry(text.into()).or_default().push((mode, syntax.cloned(), Arc::clone(&template)));
    Ok(template)
}
