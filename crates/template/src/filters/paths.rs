//! Filters over file names.

use refit_config::expand_user;
use refit_value::Value;

use crate::Result;
use crate::call::{Argument, Call};
use crate::object::Object;
use crate::plugins::Table;
use crate::python::path;
use crate::regex::{self, Flags};

pub const FILTERS: Table = &[
    ("basename", |call| with_path(call, |name| path::basename(name).into())),
    ("dirname", |call| with_path(call, |name| path::dirname(name).into())),
    ("normpath", |call| with_path(call, |name| path::normal(name).into())),
    ("realpath", |call| with_path(call, |name| path::real(name).into())),
    ("expanduser", |call| with_path(call, |name| expand_user(name).into())),
    ("expandvars", expand_variables),
    ("splitext", |call| {
        with_path(call, |name| Object::tuple(<[_; 2]>::from(path::split_extension(name))))
    }),
    ("fileglob", |call| {
        with_path(call, |glob| path::glob_files(glob).into_iter().map(Value::from).collect())
    }),
    ("relpath", |call| {
        let [name, start] = call.bind(["path", "start"])?;
        Ok(path::relative(&name.text()?, &start.string_or(".")?).into())
    }),
    ("path_join", |call| {
        let parts = call.only()?;
        if let text @ Object::Str(_) = parts.object()? {
            return Ok(text);
        }
        parts.container("path_join expects string or sequence")?;
        let join =
            |base: String, part| Ok(path::join(&base, &Argument::new(parts.cx, part).text()?));
        parts.items()?.into_iter().try_fold(String::new(), join).map(Object::from)
    }),
    ("commonpath", common_path),
    ("win_basename", |call| with_path(call, |name| windows_parts(name)[2].into())),
    ("win_dirname", |call| {
        with_path(call, |name| {
            let [drive, folder, _] = windows_parts(name);
            let trimmed = Some(folder.trim_end_matches(SEPARATORS)).filter(|rest| !rest.is_empty());
            [drive, trimmed.unwrap_or(folder)].concat().into()
        })
    }),
    ("win_splitdrive", |call| {
        with_path(call, |name| {
            Object::tuple(<[_; 2]>::from(name.split_at(windows_parts(name)[0].len())))
        })
    }),
];

const SEPARATORS: [char; 2] = ['\\', '/'];

fn with_path(call: Call<'_>, function: fn(&str) -> Object) -> Result<Object> {
    Ok(function(&call.only()?.text()?))
}

/// The drive or share, the folder with its last separator, and the name.
fn windows_parts(path: &str) -> [&str; 3] {
    let drive = match path.as_bytes() {
        [b'\\' | b'/', b'\\' | b'/', ..] => {
            path.match_indices(SEPARATORS).nth(3).map_or(path.len(), |(at, _)| at)
        }
        [_, b':', ..] => 2,
        _ => 0,
    };
    let (drive, rest) = path.split_at(drive);
    let (folder, name) = rest.split_at(rest.rfind(SEPARATORS).map_or(0, |at| at + 1));
    [drive, folder, name]
}

fn expand_variables(call: Call<'_>) -> Result<Object> {
    let variables = regex::compile(r"(?a)\$(?:(\w+)|\{([^}=\0]+)\})", Flags::NONE)?;
    let expanded = variables.replace_with(&call.only()?.text()?, |found| {
        std::env::var(found.group(1).or(found.group(2))?).ok()
    });
    Ok(expanded?.into())
}

fn common_path(call: Call<'_>) -> Result<Object> {
    let list = call.only()?;
    list.container("|commonpath expects a list of paths")?;
    let paths = list.items()?.into_iter().map(|item| Argument::new(list.cx, item).text());
    let paths = paths.collect::<Result<Vec<_>>>()?;
    let first = paths.first().ok_or_else(|| invalid!("the list of paths is empty"))?;
    let mut shared: Vec<_> = path::components(first).collect();
    for other in &paths {
        if other.starts_with('/') != first.starts_with('/') {
            return Err(invalid!("can't mix absolute and relative paths"));
        }
        shared.truncate(
            shared.iter().zip(path::components(other)).take_while(|(a, b)| *a == b).count(),
        );
    }
    Ok(format!("{}{}", if first.starts_with('/') { "/" } else { "" }, shared.join("/")).into())
}
