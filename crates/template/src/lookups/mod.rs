//! Lookups. Each takes its terms as positional arguments and its options by name, and gives a list.

mod environment;
mod lists;
mod options;
mod password;
mod reading;
mod tables;
mod url;

use refit_value::Text;

use super::Result;
use super::call::{Argument, Call};
use super::context::Context;
use super::object::Object;
use super::plugins::{BUILTIN, Collection, GENERAL, Plugin};
use super::regex::{self, Flags};

pub const ALL: &[Collection] = &[
    (
        BUILTIN,
        &[
            environment::LOOKUPS,
            lists::LOOKUPS,
            password::LOOKUPS,
            reading::LOOKUPS,
            tables::LOOKUPS,
            url::LOOKUPS,
        ],
    ),
    (GENERAL, &[lists::GENERAL_LOOKUPS]),
];

/// `lookup(...)` and `query(...)`.
pub fn from_template(mut call: Call<'_>, wants_list: bool) -> Result<Object> {
    let cx = call.cx;
    let [name] = call.take(["plugin_name"]);
    let name = name.text()?;
    let wants_list = call.option("wantlist").flag()? || wants_list;
    let on_error = call.option("errors").string_or("strict")?;
    call.option("allow_unsafe");
    if !call.named.is_empty() {
        options::drop_unknown(&name, &mut call);
    }
    let found = match Plugin::Lookup.call(&name, call) {
        Err(error) if on_error.as_str() != "strict" && !error.is_absent_plugin() => {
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

/// `with_NAME`, on a task whose module is `action`.
pub fn for_loop(cx: Context<'_>, name: &str, terms: Object, action: &str) -> Result<Vec<Object>> {
    let mut call = Call::new(
        cx,
        match terms {
            Object::List(list) => list.items(cx),
            single => vec![single],
        },
    );
    if name.ends_with("first_found") {
        let kind = ["template", "var"].into_iter().find(|kind| action.contains(kind));
        let subfolder = format!("{}s", kind.unwrap_or("file"));
        call.named.push((reading::LOOP_SUBFOLDER.into(), subfolder.into()));
    }
    Plugin::Lookup.call(name, call)?.items(cx)
}

fn text_terms(call: Call<'_>) -> Result<Vec<Text>> {
    call.finish()?.iter().map(Argument::text).collect()
}

/// Joins what `find` gives for each term.
fn each_term<I: IntoIterator<Item = Object>>(
    call: Call<'_>,
    mut find: impl FnMut(&str) -> Result<I>,
) -> Result<Object> {
    let mut found = Vec::new();
    for term in text_terms(call)? {
        found.extend(find(&term)?);
    }
    Ok(found.into())
}

/// Takes the `key=value` words out of a term. Gives the rest, and `call`'s options with those added.
fn with_inline_options<'a>(term: &str, call: &Call<'a>) -> Result<(String, Call<'a>)> {
    let pairs = regex::compile(r#"(?:^|\s+)(\w+)=(?:"([^"]*)"|'([^']*)'|(\S*))"#, Flags::NONE)?;
    let mut options = call.clone();
    let rest = pairs.replace_with(term, |found| {
        let (name, value) = (found.group(1)?, (2..=4).find_map(|group| found.group(group))?);
        options.named.retain(|(known, _)| known.as_str() != name);
        options.named.push((name.into(), value.into()));
        Some(String::new())
    })?;
    Ok((rest.trim().to_owned(), options))
}
