//! Text that became a list or dict by ansible-core 2.18's rule, and is still its own text.

use refit_value::{Text, Value, literal};

use super::Object;
use crate::context::Context;

impl Object {
    /// Rendered text that spells a Python list or dict becomes one.
    pub fn into_data(self) -> Self {
        match &self {
            Self::Str(text) if !text.is_verbatim() => {
                literal::parse_container(text).map_or(self, Self::from)
            }
            _ => self,
        }
    }

    /// The value that was made from text, unless the template has changed it since.
    pub fn spelled(&self, cx: Context<'_>) -> Option<Value> {
        let source = match self {
            Self::List(list) => list.source()?,
            Self::Dict(dict) => dict.source()?.0,
            _ => return None,
        };
        (source.spelling().is_some() && self.snapshot(cx) == source).then_some(source)
    }

    /// A string, or the text that a list or dict was made from.
    pub fn as_text(&self, cx: Context<'_>) -> Option<Text> {
        match self {
            Self::Str(text) => Some(text.clone()),
            other => other.spelled(cx)?.spelling().map(Text::from),
        }
    }

    /// The object where only text makes sense.
    pub fn preferring_text(&self, cx: Context<'_>) -> Self {
        self.as_text(cx).map_or_else(|| self.clone(), Self::Str)
    }
}
