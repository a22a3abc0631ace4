//! The `version` test. Each scheme turns a version into a list that Python's `<` can order.

use refit_value::Value;

use crate::Result;
use crate::call::Call;
use crate::object::Object;
use crate::plugins::Table;
use crate::regex::{self, Flags, Match};
use crate::syntax::tree::Comparison;

pub const TESTS: Table = &[("version", version), ("version_compare", version)];

fn version(call: Call<'_>) -> Result<Object> {
    let [left, right, operator, strict, scheme] =
        call.bind(["value", "version", "operator", "strict", "version_type"])?;
    let comparison = match operator.string_or("eq")?.as_str() {
        "==" | "=" | "eq" => Comparison::Equal,
        "!=" | "<>" | "ne" => Comparison::NotEqual,
        "<" | "lt" => Comparison::Less,
        "<=" | "le" => Comparison::LessOrEqual,
        ">" | "gt" => Comparison::Greater,
        ">=" | "ge" => Comparison::GreaterOrEqual,
        other => return Err(invalid!("Invalid operator type ({other})")),
    };
    if strict.optional().is_some() && scheme.optional().is_some() {
        return Err(invalid!("Cannot specify both 'strict' and 'version_type'"));
    }
    let scheme = scheme.string_or(if strict.flag()? { "strict" } else { "loose" })?;
    let [ours, theirs] = [(&left, "value"), (&right, "to compare against")].map(|(side, which)| {
        if !side.flag()? {
            return Err(invalid!("the version {which} cannot be empty"));
        }
        key(&scheme, &side.string()?)
    });
    Ok(ours?.compare(left.cx, comparison, &theirs?)?.into())
}

fn key(scheme: &str, text: &str) -> Result<Object> {
    let (pattern, key): (_, fn(&Match<'_>) -> Object) = match scheme {
        "loose" => return Ok(loose(text)),
        "strict" => (r"(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?", strict),
        "semver" | "semantic" => {
            (r"(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(?:-([\w.-]+))?(?:\+[\w.-]+)?", semantic)
        }
        "pep440" => (
            concat!(
                r"(?i)\s*v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(a|b|c|rc|alpha|beta|pre|preview)[-_.]?(\d*))?",
                r"(?:(?:-(?=\d)|[-_.]?(?:post|rev|r)[-_.]?)(\d*))?(?:[-_.]?dev[-_.]?(\d*))?(?:\+([\w.-]+))?\s*"
            ),
            pep440,
        ),
        other => return Err(invalid!("Invalid version type ({other})")),
    };
    let found = regex::compile(pattern, Flags::NONE)?.match_whole(text)?;
    found.map(|found| key(&found)).ok_or_else(|| invalid!("'{text}' is not a {scheme} version"))
}

/// Runs of digits, of lower-case letters, and of anything else but dots.
pub fn loose(text: &str) -> Object {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_lowercase());
    let runs =
        text.split('.').flat_map(|part| part.as_bytes().chunk_by(move |a, b| class(a) == class(b)));
    let component = |run: &[u8]| {
        let run = String::from_utf8_lossy(run);
        Value::from_digits(false, &run, 10).map_or_else(|| Object::from(&*run), Object::from)
    };
    runs.map(component).collect()
}

fn number(digits: Option<&str>) -> Object {
    digits.and_then(Value::from_decimal).map_or(Object::Int(0), Object::from)
}

fn strict(found: &Match<'_>) -> Object {
    let [major, minor, patch, serial] = [1, 2, 3, 5].map(|group| number(found.group(group)));
    vec![major, minor, patch, found.group(4).unwrap_or("final").into(), serial].into()
}

fn semantic(found: &Match<'_>) -> Object {
    let identifier = |part: &str| match Value::from_digits(false, part, 10) {
        Some(number) => Object::tuple([false.into(), Object::from(number)]),
        None => Object::tuple([true.into(), Object::from(part)]),
    };
    let release = [1, 2, 3].map(|group| number(found.group(group)));
    let preview = found.group(4).into_iter().flat_map(|parts| parts.split('.')).map(identifier);
    release.into_iter().chain([found.group(4).is_none().into()]).chain(preview).collect()
}

/// In what follows a `+`, a number is later than any word.
fn local_part(part: &str) -> Object {
    match Value::from_digits(false, part, 10) {
        Some(number) => Object::tuple([true.into(), Object::from(number)]),
        None => Object::tuple([false.into(), Object::from(part.to_lowercase())]),
    }
}

fn pep440(found: &Match<'_>) -> Object {
    let mut release: Vec<_> =
        found.group(2).unwrap_or_default().split('.').map(Some).map(number).collect();
    while release.pop_if(|last| last.as_int() == Some(0)).is_some() {}
    let (post, development) = (found.group(5), found.group(6));
    let stage = match found.group(3).and_then(|name| name.to_lowercase().chars().next()) {
        None if post.is_none() && development.is_some() => 0,
        Some('a') => 1,
        Some('b') => 2,
        Some(_) => 3,
        None => 4,
    };
    Object::from(vec![
        number(found.group(1)),
        release.into(),
        Object::Int(stage),
        number(found.group(4)),
        post.is_some().into(),
        number(post),
        development.is_none().into(),
        number(development),
        found
            .group(7)
            .into_iter()
            .flat_map(|local| local.split(['.', '-', '_']))
            .map(local_part)
            .collect(),
    ])
}
