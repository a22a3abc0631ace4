//! Regular expressions.

use crate::Result;
use crate::call::{Argument, Call};
use crate::object::Object;
use crate::plugins::Table;
use crate::regex::{self, Flags, Pattern};

pub const FILTERS: Table = &[
    ("regex_replace", replace),
    ("regex_search", search),
    ("regex_findall", find_all),
    ("regex_escape", |call| {
        let [text, flavour] = call.bind(["string", "re_type"])?;
        match flavour.string_or("python")?.as_str() {
            "python" => Ok(regex::escape(&text.string()?).into()),
            "posix_basic" => Ok(regex::backslash_before(&text.string()?, "].[^$*\\").into()),
            "posix_extended" => Err(invalid!("Regex type (posix_extended) not yet implemented")),
            other => {
                Err(invalid!("Invalid regex type ({other}): re_type is python or posix_basic"))
            }
        }
    }),
];

pub fn compile(
    pattern: &Argument<'_>,
    ignore_case: &Argument<'_>,
    multiline: &Argument<'_>,
) -> Result<Pattern> {
    let flags =
        Flags { ignore_case: ignore_case.flag()?, multiline: multiline.flag()?, dot_all: false };
    Ok(regex::compile(&text_or_empty(pattern)?, flags)?)
}

fn text_or_empty(argument: &Argument<'_>) -> Result<refit_value::Text> {
    if argument.given.is_some() { argument.text() } else { Ok("".into()) }
}

fn replace(call: Call<'_>) -> Result<Object> {
    let [text, pattern, replacement, ignore_case, multiline, count, required] = call.bind([
        "value",
        "pattern",
        "replacement",
        "ignorecase",
        "multiline",
        "count",
        "mandatory_count",
    ])?;
    let (text, pattern) = (text.string()?, compile(&pattern, &ignore_case, &multiline)?);
    let (replaced, made) = pattern.sub(&text_or_empty(&replacement)?, &text, count.size_or(0)?)?;
    match required.size_or(0)? {
        required if required > 0 && required != made => {
            Err(invalid!("the pattern should match {required} times, but matches {made} times"))
        }
        _ => Ok(replaced.into()),
    }
}

fn search(mut call: Call<'_>) -> Result<Object> {
    let [text, pattern] = call.take(["value", "regex"]);
    let (text, pattern) =
        (text.string()?, compile(&pattern, &call.option("ignorecase"), &call.option("multiline"))?);
    let references = call.finish()?;
    let Some(found) = pattern.search(&text)? else { return Ok(Object::None) };
    if references.is_empty() {
        return Ok(found.group(0).into());
    }
    let group = |reference: &Argument<'_>| {
        let reference = reference.text()?;
        let name = reference.strip_prefix("\\g<").and_then(|rest| rest.strip_suffix('>'));
        let number = match name {
            Some(name) => pattern.group_number(name),
            None => reference.strip_prefix('\\').and_then(|digits| digits.parse().ok()),
        };
        let number = number.filter(|number| *number <= pattern.group_count());
        Ok(found.group(number.ok_or_else(|| invalid!("'{reference}' names no group"))?))
    };
    references.iter().map(group).collect()
}

fn find_all(call: Call<'_>) -> Result<Object> {
    let [text, pattern, multiline, ignore_case] =
        call.bind(["value", "regex", "multiline", "ignorecase"])?;
    let (text, pattern) = (text.string()?, compile(&pattern, &ignore_case, &multiline)?);
    let matches = pattern.find_all(&text).map(|found| {
        let found = found?;
        let group = |number| Object::from(found.group(number).unwrap_or_default());
        Ok(match pattern.group_count() {
            only @ (0 | 1) => group(only),
            count => Object::tuple((1..=count).map(group)),
        })
    });
    matches.collect()
}
