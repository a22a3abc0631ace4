//! Lookups of one value in an INI or CSV file.

use indexmap::IndexMap;

use super::with_inline_options;
use crate::template::call::Call;
use crate::template::filters::general::csv_rows;
use crate::template::object::Object;
use crate::template::plugins::Table;
use crate::template::regex::{self, Flags};
use crate::template::{Result, files};

pub const LOOKUPS: Table =
    &[("ini", |call| each_key(call, ini)), ("csvfile", |call| each_key(call, csv))];

fn each_key(mut call: Call<'_>, find: fn(&str, Call<'_>) -> Result<Vec<Object>>) -> Result<Object> {
    let mut found = Vec::new();
    for term in call.rest() {
        let (key, options) = with_inline_options(&term.string()?, &call)?;
        found.extend(find(&key, options)?);
    }
    Ok(found.into())
}

fn csv(key: &str, options: Call<'_>) -> Result<Vec<Object>> {
    let cx = options.cx;
    let [file, delimiter, column, key_column, default, _] =
        options.bind(["file", "delimiter", "col", "keycol", "default", "encoding"])?;
    let text = files::read_text(cx, &files::find(cx, "files", &file.string_or("ansible.csv")?)?)?;
    let rows = csv_rows(&text, &delimiter.string_or("TAB")?.replace("TAB", "\t"))?;
    let (column, key_column) = (column.count_or(1)?, key_column.count_or(0)?);
    match rows.iter().find(|row| row.get(key_column).is_some_and(|cell| cell == key)) {
        Some(row) => {
            let cell = row.get(column).ok_or_else(|| invalid!("'{key}' has no column {column}"))?;
            Ok(vec![cell.as_str().into()])
        }
        None => Ok(Vec::from_iter(default.optional().and_then(|default| default.given.clone()))),
    }
}

type Section = IndexMap<String, String>;

fn ini(key: &str, options: Call<'_>) -> Result<Vec<Object>> {
    let cx = options.cx;
    let [file, section, kind, is_pattern, default, case_sensitive, interpolates, ..] = options
        .bind([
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
    let mut text =
        files::read_text(cx, &files::find(cx, "files", &file.string_or("ansible.ini")?)?)?;
    let mut section = section.string_or("global")?;
    if kind.string_or("ini")?.as_str() == "properties" {
        (text, section) = (format!("[properties]\n{text}"), "properties".into());
    }
    let case_sensitive = case_sensitive.switch()?;
    let fold = |key: &str| if case_sensitive { key.to_owned() } else { key.to_lowercase() };
    let mut sections = parse_ini(&text, fold);
    let own = sections.shift_remove(section.as_str());
    let mut entries = sections.shift_remove("DEFAULT").unwrap_or_default();
    entries.extend(own.ok_or_else(|| invalid!("the file has no section '{section}'"))?);

    let interpolates = interpolates.given.is_none() || interpolates.switch()?;
    let references = regex::compile(r"%%|%\((.*?)\)s", Flags::NONE)?;
    let expand = |value: &String| -> Result<Object> {
        let expanded = references.replace_with(value, |found| match found.group(1) {
            _ if !interpolates => None,
            Some(name) => entries.get(&fold(name)).cloned(),
            None => Some("%".into()),
        });
        Ok(expanded?.into())
    };
    if is_pattern.switch()? {
        let pattern = regex::compile(key, Flags::NONE)?;
        let matching =
            entries.iter().filter(|(name, _)| matches!(pattern.match_start(name), Ok(Some(_))));
        return matching.map(|(_, value)| expand(value)).collect();
    }
    let value = entries.get(&fold(key)).map(expand).transpose()?;
    Ok(vec![value.or(default.given).unwrap_or_else(|| "".into())])
}

fn parse_ini(text: &str, fold: impl Fn(&str) -> String) -> IndexMap<String, Section> {
    let mut sections = IndexMap::<String, Section>::new();
    let (mut section, mut key_indent) = (String::new(), usize::MAX);
    for line in text.lines() {
        let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
        let entries = sections.entry(section.clone()).or_default();
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        if let Some((_, value)) = entries.last_mut().filter(|_| indent > key_indent) {
            value.extend(["\n", content]);
        } else if let Some((name, _)) =
            content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']'))
        {
            (section, key_indent) = (name.to_owned(), usize::MAX);
            sections.entry(section.clone()).or_default();
        } else {
            let (key, value) = content.split_once(['=', ':']).unwrap_or((content, ""));
            entries.insert(fold(key.trim_end()), value.trim_start().to_owned());
            key_indent = indent;
        }
    }
    sections
}
