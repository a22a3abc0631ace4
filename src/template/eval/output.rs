//! What a template has printed.

use crate::template::Result;
use crate::template::context::{Context, check_text_size};
use crate::template::object::Object;
use crate::value::{Text, Value};

#[derive(Clone, Default)]
pub enum Output {
    #[default]
    Empty,
    /// A lone value keeps its type.
    One(Object),
    Text(String),
}

impl Output {
    pub fn print(&mut self, cx: Context<'_>, object: Object) -> Result<()> {
        let object = object.defined()?;
        match self {
            _ if matches!(object, Object::None) => {}
            Self::Empty => *self = Self::One(object.detached(cx)?),
            Self::One(first) => {
                let mut text = String::new();
                append(cx, &mut text, first)?;
                append(cx, &mut text, &object)?;
                *self = Self::Text(text);
            }
            Self::Text(text) => append(cx, text, &object)?,
        }
        Ok(())
    }

    pub fn into_object(self, cx: Context<'_>) -> Result<Object> {
        match self {
            Self::Empty => Ok(Object::None),
            Self::One(Object::Failed(_)) => Ok("".into()),
            Self::One(object) => Ok(object),
            Self::Text(text) => cx.account(text.into()),
        }
    }

    pub fn into_text(self, cx: Context<'_>) -> Result<Text> {
        match self.into_object(cx)? {
            Object::Str(text) => Ok(text),
            other => {
                let mut text = String::new();
                append(cx, &mut text, &other)?;
                Ok(text.into())
            }
        }
    }
}

fn append(cx: Context<'_>, text: &mut String, object: &Object) -> Result<()> {
    match object.to_value(cx)? {
        Value::Null => {}
        value if cx.is_omit(&value) => {}
        Value::Str(more) => text.push_str(&more),
        value => text.push_str(&value.to_string()),
    }
    check_text_size(text.len())
}
