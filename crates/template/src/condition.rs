//! Decides a `when` and its like. Only text that the user wrote is ever read as an expression.

use refit_value::{Text, Value, Written};

use super::context::Context;
use super::object::Object;
use super::syntax::{self, Mode};
use super::{Result, TemplateError, eval};

pub fn holds(cx: Context<'_>, condition: &Value) -> Result<bool> {
    match condition {
        Value::Null => Ok(true),
        Value::List(all) => {
            all.iter().try_fold(true, |so_far, condition| Ok(so_far && holds(cx, condition)?))
        }
        Value::Str(text) => Ok(text.trim().is_empty() || expression(cx, text)?.truth(cx)?),
        Value::Template(written) => {
            with_braces(cx, written).map_err(|error| error.at(written.position.as_ref()))
        }
        other => cx.load(other, None).truth(cx),
    }
}

pub fn expression(cx: Context<'_>, text: &Text) -> Result<Object> {
    if !text.is_trusted() {
        return Err(untrusted());
    }
    eval::render_inline(cx, &syntax::compile(text, Mode::Expression)?)
}

fn untrusted() -> TemplateError {
    invalid!("untrusted template or expression: text from a host, a lookup or `!unsafe` is never evaluated as an expression")
        .help(Some("name the variable without `{{ }}`, as in `result.stdout | bool`".into()))
}

/// ansible-core 2.19 renders the templates inside an expression's strings. Where that fails, 2.18
/// may still succeed: it renders the whole text, and evaluates what comes out.
fn with_braces(cx: Context<'_>, written: &Written) -> Result<bool> {
    let Ok(compiled) = syntax::compile(&written.text, Mode::Condition) else {
        return written_by_template(cx, written);
    };
    eval::render_inline(cx, &compiled)
        .and_then(|result| result.truth(cx))
        .or_else(|error| written_by_template(cx, written).map_err(|_| error))
}

fn written_by_template(cx: Context<'_>, written: &Written) -> Result<bool> {
    match cx.render(written)?.into_data() {
        Object::Str(text) => match text.trim() {
            "" | "False" => Ok(false),
            "True" => Ok(true),
            _ => expression(cx, &text)?.truth(cx),
        },
        other => other.truth(cx),
    }
}
