//! Lookups of one value in an INI or CSV file.

use refit_value::encoding::Encoding;

use super::{options, with_inline_options};
use crate::call::{Argument, Call};
use crate::filters::general::csv_rows;
use crate::object::Object;
use crate::plugins::Table;
use crate::python::codec;
use crate::python::ini::{self, Dialect, Ini};
use crate::regex::{self, Flags};
use crate::{Result, files};

pub const LOOKUPS: Table = &[
    ("ini", |call| each_key("ini", call, ini)),
    ("csvfile", |call| {
        if call.positional.is_empty() {
            return Err(invalid!("{NO_CSV_KEY}"));
        }
        each_key("csvfile", call, csv)
    }),
];

const NO_CSV_KEY: &str = "Search key is required but was not found";

fn each_key(
    lookup: &str,
    mut call: Call<'_>,
    find: fn(&str, Call<'_>) -> Result<Vec<Object>>,
) -> Result<Object> {
    let mut found = Vec::new();
    for term in call.rest() {
        let (key, options) = with_inline_options(&term.string()?, &call)?;
        if let Some(name) = options::first_unknown(lookup, &options) {
            return Err(invalid!("'{name}' is not a valid option"));
        }
        found.extend(find(&key, options)?);
    }
    Ok(found.into())
}

fn csv(key: &str, options: Call<'_>) -> Result<Vec<Object>> {
    if key.is_empty() {
        return Err(invalid!("{NO_CSV_KEY}"));
    }
    let [file, delimiter, column, key_column, default, encoding] =
        options.bind(["file", "delimiter", "col", "keycol", "default", "encoding"])?;
    let text = read(&file.string_or("ansible.csv")?, &encoding)?;
    let rows = csv_rows(&text, &delimiter.string_or("TAB")?.replace("TAB", "\t"))?;
    let (column, key_column) = (column.count_or(1)?, key_column.count_or(0)?);
    match rows.iter().find(|row| row.get(key_column).is_some_and(|cell| cell == key)) {
        Some(row) => {
            let cell = row.get(column).ok_or_else(|| invalid!("'{key}' has no column {column}"))?;
            Ok(vec![cell.as_str().into()])
        }
        None => default_items(&default),
    }
}

fn ini(key: &str, options: Call<'_>) -> Result<Vec<Object>> {
    let [
        file,
        section,
        kind,
        is_pattern,
        default,
        case_sensitive,
        interpolates,
        encoding,
        bare,
        bare_too,
    ] = options.bind([
        "file",
        "section",
        "type",
        "re",
        "default",
        "case_sensitive",
        "interpolation",
        "encoding",
        "allow_no_value",
        "allow_none",
    ])?;
    if key.is_empty() && !is_pattern.switch()? {
        return Err(invalid!(
            "No key to look up was provided as first term within string inline options"
        ));
    }
    let name = file.string_or("ansible.ini")?;
    let (mut text, mut section) = (read(&name, &encoding)?, section.string_or("global")?);
    if kind.string_or("ini")?.as_str() == "properties" {
        (text, section) = (format!("[properties]\n{text}"), "properties".into());
    }
    let dialect = Dialect {
        case_sensitive: case_sensitive.switch()?,
        allow_no_value: bare.switch()? || bare_too.switch()?,
    };
    let ini = Ini::parse(&text, dialect).map_err(|why| match why {
        ini::Error::Repeated(..) => invalid!("Duplicate option in {name}: {why}"),
        _ => invalid!("{name}: {why}"),
    })?;
    let entries =
        ini.section(&section).ok_or_else(|| invalid!("No section '{section}' in {name}"))?;
    let interpolates = interpolates.given.is_none() || interpolates.switch()?;
    let expand = |value: &String| -> Result<Object> {
        let expanded =
            if interpolates { ini.interpolate(&entries, value) } else { Ok(value.clone()) };
        expanded.map(Object::from).map_err(|why| invalid!("{name}: {why}"))
    };
    if is_pattern.switch()? {
        let pattern = regex::compile(key, Flags::NONE)?;
        let matching =
            entries.iter().filter(|(name, _)| matches!(pattern.match_start(name), Ok(Some(_))));
        return matching.map(|(_, value)| value.as_ref().map_or(Ok("".into()), expand)).collect();
    }
    match entries.get(&ini.fold(key)) {
        Some(value) => value.iter().map(expand).collect(),
        None if default.optional().is_none() => Ok(vec!["".into()]),
        None => default_items(&default),
    }
}

fn read(name: &str, encoding: &Argument<'_>) -> Result<String> {
    let path = files::find(encoding.cx, "files", name)
        .map_err(|why| invalid!("No such file or directory. {why}"))?;
    match codec::encoding(encoding)? {
        Encoding::Utf8 => files::read_text(encoding.cx, &path),
        other => codec::to_text(&files::content(encoding.cx, &path)?, other),
    }
}

/// A default that is a list gives each of its items, and `None` gives nothing.
fn default_items(default: &Argument<'_>) -> Result<Vec<Object>> {
    match default.optional().map(Argument::raw).transpose()? {
        Some(Object::List(items)) => Ok(items.items(default.cx)),
        other => Ok(Vec::from_iter(other)),
    }
}
