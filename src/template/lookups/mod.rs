//! Lookups. Each takes its terms as positional arguments and its options by name, and gives a list.

mod lists;

use super::Result;
use super::call::Call;
use super::context::Context;
use super::object::Object;
use super::plugins::{BUILTIN, Collection, Plugin};
use crate::value::Text;

pub const ALL: &[Collection] = &[(BUILTIN, &[lists::LOOKUPS])];

/// `lookup(...)` and `query(...)`.
pub fn from_template(mut call: Call<'_>, wants_list: bool) -> Result<Object> {
    let cx = call.cx;
    let [name] = call.take(["plugin_name"]);
    let name = name.text()?;
    let wants_list = call.option("wantlist").flag()? || wants_list;
    let on_error = call.option("errors").string_or("strict")?;
    call.option("allow_unsafe");
    let found = match Plugin::Lookup.call(&name, call) {
        Err(error) if on_error.as_str() != "strict" && Plugin::Lookup.has(&name) => {
            if on_error.as_str() == "warn" {
                cx.services().warn(&error.to_string());
            }
            return Ok(if wants_list { Vec::new().into() } else { Object::None });
        }
        found => found?,
    };
    let items = found.items(cx)?;
    let texts: Option<Vec<&str>> = items.iter().map(Object::as_str).collect();
    Ok(match (&items[..], texts) {
        _ if wants_list || items.is_empty() => found,
        ([only], _) => only.clone(),
        (_, Some(texts)) => texts.join(",").into(),
        (_, None) => found,
    })
}

/// `with_NAME`.
pub fn for_loop(cx: Context<'_>, name: &str, terms: Object) -> Result<Vec<Object>> {
    let terms = match terms {
        Object::List(list) => list.items(cx),
        single => vec![single],
    };
    Plugin::Lookup.call(name, Call::new(cx, terms))?.items(cx)
}

/// The terms as text. A list among them stands for its items.
fn text_terms(call: Call<'_>) -> Result<Vec<Text>> {
    let cx = call.cx;
    let terms = call.finish()?.iter().map(super::call::Argument::object).collect::<Result<_>>()?;
    super::filters::sequences::flatten(cx, terms, 1, false)?
        .iter()
        .map(|term| term.string(cx))
        .collect()
}
