//! What a template has printed.

use refit_value::{Text, Value};

use crate::Result;
use crate::context::{Context, check_text_size};
use crate::object::Object;

#[derive(Clone, Default)]
pub enum Output {
    #[default]
    Empty,
    /// Only `none`, which leaves no trace beside other output.
    None,
    /// A lone value keeps its type.
    One(Object),
    Text(Printed),
}

#[derive(Clone, Default)]
pub struct Printed {
    text: String,
    has_untrusted_part: bool,
}

impl From<Printed> for Text {
    fn from(printed: Printed) -> Self {
        Self::from(printed.text).trusted_if(!printed.has_untrusted_part)
    }
}

impl Output {
    pub fn print(&mut self, cx: Context<'_>, object: Object) -> Result<()> {
        let object = object.defined()?;
        match self {
            Self::Empty if matches!(object, Object::None) => *self = Self::None,
            _ if matches!(object, Object::None) => {}
            Self::Empty | Self::None => *self = Self::One(object.detached(cx)?),
            Self::One(first) => {
                let mut text = Printed::default();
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
            Self::Empty | Self::None => Ok(Object::None),
            Self::One(Object::Failed(_)) => Ok("".into()),
            Self::One(object) => Ok(object),
            Self::Text(text) => cx.account(Object::Str(text.into())),
        }
    }

    pub fn into_text(self, cx: Context<'_>) -> Result<Text> {
        match self.into_object(cx)? {
            Object::Str(text) => Ok(text),
            other => {
                let mut text = Printed::default();
                append(cx, &mut text, &other)?;
                Ok(text.into())
            }
        }
    }
}

fn append(cx: Context<'_>, printed: &mut Printed, object: &Object) -> Result<()> {
    let (text, value) = (&mut printed.text, object.to_value(cx)?);
    printed.has_untrusted_part |= !value.is_trusted();
    match value {
        Value::Null => {}
        value if cx.is_omit(&value) => {}
        Value::Str(more) => text.push_str(&more),
        value => text.push_str(&value.to_string()),
    }
    check_text_size(text.len())
}
