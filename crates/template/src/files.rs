//! Finds and renders template files.

use std::path::{Path, PathBuf};

use refit_config::{expand_user, normalise};
use refit_value::encoding::{UTF8_BOM, as_utf8};
use refit_value::source::Source;
use refit_value::{Map, Text, Value, bytes};

use super::context::{Context, check_text_size};
use super::object::Object;
use super::syntax::tree::Statement;
use super::syntax::{self, Syntax};
use super::{Result, eval};

/// How the `template` module or lookup wants a file rendered.
#[derive(Clone, Debug, Default)]
pub struct FileOptions {
    /// A `#jinja2:` header in the file overrides these.
    pub syntax: Syntax,
    /// Variables for this file alone, such as `template_path` and `ansible_managed`.
    pub variables: Map,
}

/// A file's exact content.
pub fn read(cx: Context<'_>, path: &Path) -> Result<String> {
    Ok(bytes::to_text(&content(cx, path)?))
}

/// A file that is to be parsed: its byte-order mark is dropped, and UTF-16 is converted.
pub fn read_text(cx: Context<'_>, path: &Path) -> Result<String> {
    Ok(bytes::to_text(&as_utf8(&content(cx, path)?)))
}

pub fn content(cx: Context<'_>, path: &Path) -> Result<Vec<u8>> {
    cx.step().found_file(path);
    let bytes = cx.services().read_file(path).map_err(|why| invalid!("{why}"))?;
    check_text_size(bytes.len()).map(|()| bytes)
}

/// Reads and compiles a template file.
pub fn load(cx: Context<'_>, path: &Path, syntax: &Syntax) -> Result<eval::File> {
    let content = content(cx, path)?;
    // Ansible copies the byte-order mark of a UTF-8 template to its output.
    let utf8 = if content.starts_with(UTF8_BOM) { content[..].into() } else { as_utf8(&content) };
    let source = Source::new(path, bytes::to_text(&utf8));
    let template = syntax::compile_file(&source, syntax)?;
    Ok(eval::File { template, source: Some(source) })
}

pub fn render(cx: Context<'_>, path: &Path, options: &FileOptions) -> Result<Text> {
    let file = load(cx, path, &options.syntax)?;
    eval::render_text(cx.extended(options.variables.clone()), file, path.parent())
}

/// Like [`render`], but a file that prints just one value gives that value. As in ansible-core
/// 2.18, text that looks like a list or dict becomes one, if the file has any Jinja.
pub fn render_native(cx: Context<'_>, path: &Path, options: &FileOptions) -> Result<Object> {
    let file = load(cx, path, &options.syntax)?;
    let is_plain = file.template.body.iter().all(|at| matches!(at.statement, Statement::Text(_)));
    let result = eval::render_native(cx.extended(options.variables.clone()), file, path.parent())?;
    Ok(if is_plain { result } else { result.into_data() })
}

fn folders_in(cx: Context<'_>, variable: &str) -> Vec<PathBuf> {
    let value = cx.variable(&variable.into()).and_then(|found| found.to_value(cx).ok());
    value
        .unwrap_or_default()
        .one_or_many()
        .iter()
        .filter_map(Value::as_str)
        .map(PathBuf::from)
        .collect()
}

pub fn playbook_folder(cx: Context<'_>) -> Option<PathBuf> {
    folders_in(cx, "playbook_dir").pop()
}

/// The folders in which the task's files are sought, nearest first.
pub fn search_path(cx: Context<'_>) -> Vec<PathBuf> {
    let mut folders = folders_in(cx, "ansible_search_path");
    let last = playbook_folder(cx).filter(|folder| !folders.contains(folder));
    folders.extend(last);
    folders
}

pub fn candidates(cx: Context<'_>, subfolder: &str, name: &str) -> Vec<PathBuf> {
    if name.starts_with(['/', '~']) {
        return vec![expand_user(name).into()];
    }
    let names_subfolder = name.split('/').next() == Some(subfolder);
    let mut candidates = Vec::new();
    for folder in search_path(cx) {
        if !names_subfolder {
            candidates.push(folder.join(subfolder).join(name));
        }
        candidates.push(folder.join(name));
    }
    candidates.iter().map(|path| normalise(path)).collect()
}

pub fn locate(cx: Context<'_>, subfolder: &str, name: &str) -> Option<PathBuf> {
    candidates(cx, subfolder, name).into_iter().find(|path| !name.is_empty() && exists(cx, path))
}

/// Also records a path that is missing. If a file appears there before the run is resumed, the task
/// would now use it, so its earlier result is out of date.
pub fn exists(cx: Context<'_>, path: &Path) -> bool {
    let exists = path.exists();
    if !exists {
        cx.step().sought_files(&glob::Pattern::escape(&path.to_string_lossy()));
    }
    exists
}

pub fn find(cx: Context<'_>, subfolder: &str, name: &str) -> Result<PathBuf> {
    locate(cx, subfolder, name).ok_or_else(|| {
        let tried = candidates(cx, subfolder, name);
        let tried: Vec<_> = tried.iter().map(|path| path.to_string_lossy()).collect();
        invalid!("Could not find or access '{name}'\nSearched in:\n\t{}", tried.join("\n\t"))
    })
}
