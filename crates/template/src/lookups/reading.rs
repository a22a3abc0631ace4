//! Lookups that find and read files.

use refit_value::{Map, Value};

use super::each_term;
use crate::call::{Argument, Call};
use crate::filters::sequences::flatten;
use crate::object::Object;
use crate::plugins::Table;
use crate::python::path::{basename, dirname, glob_files, join};
use crate::{FileOptions, Result, file_variables, files};

pub const LOOKUPS: Table = &[
    ("file", |mut call| {
        let (cx, left, right) =
            (call.cx, call.option("lstrip").flag()?, call.option("rstrip").flag_or(true)?);
        each_term(call, |name| {
            let text = files::read(cx, &files::find(cx, "files", name)?)?;
            let text = if left { text.trim_start() } else { &text };
            Ok([if right { text.trim_end() } else { text }.into()])
        })
    }),
    ("unvault", |call| {
        let cx = call.cx;
        each_term(call, |name| Ok([files::read(cx, &files::find(cx, "files", name)?)?.into()]))
    }),
    ("fileglob", file_glob),
    ("first_found", first_found),
    ("template", template),
];

fn file_glob(call: Call<'_>) -> Result<Object> {
    let cx = call.cx;
    each_term(call, |pattern| {
        let folders = match dirname(pattern) {
            "" => files::search_path(cx)
                .into_iter()
                .flat_map(|base| [base.join("files"), base])
                .collect(),
            // Resuming has to know the pattern also if its folder is missing.
            folder => files::locate(cx, "files", folder)
                .map_or_else(|| files::candidates(cx, "files", folder), |found| vec![found]),
        };
        let mut matches = folders.iter().map(|folder| {
            let pattern =
                join(&glob::Pattern::escape(&folder.to_string_lossy()), basename(pattern));
            cx.step().sought_files(&pattern);
            glob_files(&pattern)
        });
        let found = matches.find(|paths| !paths.is_empty()).unwrap_or_default();
        Ok(found.into_iter().map(|path| Object::from(Value::from(path))))
    })
}

/// The option through which `with_first_found` names its subfolder. No template can spell it.
pub const LOOP_SUBFOLDER: &str = "<subfolder>";

fn first_found(mut call: Call<'_>) -> Result<Object> {
    let (cx, subfolder) = (call.cx, call.option(LOOP_SUBFOLDER));
    let names = |given: Option<Object>, separators: &[char]| -> Result<Vec<String>> {
        let mut names = Vec::new();
        for name in flatten(cx, given.into_iter().collect(), i64::MAX, true)? {
            if subfolder.given.is_none() || name.is_defined()? {
                names.extend(name.string(cx)?.split(separators).map(str::to_owned));
            }
        }
        Ok(names)
    };
    let [mut skip, own_files, own_paths] = ["skip", "files", "paths"].map(|name| call.option(name));
    let mut terms = call.finish()?.into_iter().filter_map(|term| term.given).collect::<Vec<_>>();
    if terms.is_empty() {
        terms.extend(own_files.given);
    }
    let mut candidates = Vec::new();
    for term in flatten(cx, terms, i64::MAX, true)? {
        let (mut files, mut paths) = (Some(term.clone()), own_paths.given.clone());
        if let Object::Dict(options) = term {
            (files, paths) = (options.field(cx, "files"), options.field(cx, "paths").or(paths));
            skip.given = options.field(cx, "skip").or(skip.given);
        }
        let (files, mut paths) = (names(files, &[',', ';'])?, names(paths, &[',', ':', ';'])?);
        if paths.is_empty() {
            paths.push(String::new());
        }
        candidates.extend(paths.iter().flat_map(|path| files.iter().map(|file| join(path, file))));
    }
    let search =
        |subfolder: &str| candidates.iter().find_map(|name| files::locate(cx, subfolder, name));
    let found = match subfolder.optional() {
        Some(subfolder) => search(&subfolder.string()?),
        // Only ansible-core 2.18 looks under `files/`.
        None => search("").or_else(|| search("files")),
    };
    match found {
        None if !skip.switch()? => Err(invalid!("No file was found when using first_found.")),
        found => Ok(found.into_iter().map(Value::from).collect()),
    }
}

fn template(mut call: Call<'_>) -> Result<Object> {
    let (cx, mut options) = (call.cx, FileOptions::default());
    let extra = call
        .option("template_vars")
        .optional()
        .map(Argument::value)
        .transpose()?
        .unwrap_or_default();
    let converts = call.option("convert_data").flag_or(true)?;
    call.option("jinja2_native");
    for (name, value) in std::mem::take(&mut call.named) {
        if !options.syntax.set(&name, &value.to_value(cx)?) {
            return Err(invalid!("there is no option '{name}'"));
        }
    }
    each_term(call, |name| {
        let path = files::find(cx, "templates", name)?;
        let managed = cx.services().setting("DEFAULT_MANAGED_STR");
        let managed = managed.as_ref().map_or(Some("Ansible managed"), Value::as_str);
        let managed = managed.filter(|_| cx.stored("ansible_managed").is_none());
        let mut variables = file_variables(name, &path, managed);
        variables.update(extra.as_map().unwrap_or(&Map::new()));
        let rendered =
            files::render_native(cx, &path, &FileOptions { variables, ..options.clone() })?;
        Ok([if converts { rendered } else { Object::verbatim(rendered.string(cx)?) }])
    })
}
