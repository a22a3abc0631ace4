//! Finds `ansible.cfg`, and reads it by the rules of Python's `configparser`.

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use refit_value::source::pasted::{USE_PLAIN_QUOTES, is_smart_quoted, pasted_character};
use refit_value::source::{Diagnostic, Position, Source};

use super::expand_path;

const NAME: &str = "ansible.cfg";

pub fn discover(warnings: &mut Vec<Diagnostic>) -> Option<PathBuf> {
    let current = std::env::current_dir().unwrap_or_default();
    if let Ok(named) = std::env::var("ANSIBLE_CONFIG") {
        let path = expand_path(&named, &current);
        let path = if path.is_dir() { path.join(NAME) } else { path };
        if path.exists() {
            return Some(path);
        }
        let message = format!("ANSIBLE_CONFIG names {}, which does not exist", path.display());
        warnings.push(Diagnostic::warning(message));
    }
    let here = current.join(NAME);
    if here.exists() {
        // Anyone could have put it there, and it can name programs to run.
        if current.metadata().is_ok_and(|folder| folder.permissions().mode() & 0o002 == 0) {
            return Some(here);
        }
        let message =
            format!("{} is ignored, because its folder is world-writable", here.display());
        warnings.push(Diagnostic::warning(message).help("name it in ANSIBLE_CONFIG to use it"));
    }
    ["~/.ansible.cfg", "/etc/ansible/ansible.cfg"]
        .into_iter()
        .map(|path| expand_path(path, &current))
        .find(|path| path.exists())
}

/// The text after `key =`, and where the key is.
pub struct ConfigValue {
    pub text: String,
    pub position: Position,
}

pub struct ConfigFile {
    /// By section and key.
    entries: HashMap<(String, String), ConfigValue>,
}

impl ConfigFile {
    pub fn read(path: &Path, warnings: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic> {
        let source = Source::read(path)?;
        let mut entries = HashMap::<_, ConfigValue>::new();
        let mut section = None;
        // The last key and its indentation. A line that is indented further continues its value.
        let mut open = None;
        for (index, line) in source.text().lines().enumerate() {
            let content = without_comment(line).trim();
            if content.is_empty() {
                continue;
            }
            let indent = line.len() - line.trim_start().len();
            let position = source.at(index + 1, indent + 1);
            let fault = |message: &str| {
                let help = pasted_character(line).map(String::from);
                Diagnostic::invalid(message).at(&position).maybe_help(help)
            };
            if let Some((name, _)) = open.as_ref().filter(|(_, outer)| indent > *outer)
                && let Some(entry) = entries.get_mut(name)
            {
                entry.text.extend(["\n", content]);
            } else if let Some((name, _)) =
                content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']'))
            {
                (section, open) = (Some(name), None);
            } else {
                let section =
                    section.ok_or_else(|| fault("expected a section such as [defaults]"))?;
                let (key, text) = content
                    .split_once(['=', ':'])
                    .ok_or_else(|| fault("expected `key = value`"))?;
                let name = (section.to_owned(), key.trim().to_lowercase());
                if is_smart_quoted(text.trim()) {
                    let message = format!("the quotes are part of the value of `{}`", name.1);
                    warnings
                        .push(Diagnostic::warning(message).help(USE_PLAIN_QUOTES).at(&position));
                }
                let entry = ConfigValue { text: text.trim().into(), position: position.clone() };
                if let Some(first) = entries.insert(name.clone(), entry) {
                    let line = first.position.line;
                    return Err(fault(&format!("`{}` is already set on line {line}", name.1)));
                }
                open = Some((name, indent));
            }
        }
        Ok(Self { entries })
    }

    pub fn get(&self, section: &str, key: &str) -> Option<&ConfigValue> {
        let find = |section: &str| self.entries.get(&(section.into(), key.into()));
        find(section).or_else(|| find("DEFAULT"))
    }
}

/// `#` starts a comment only at the start of a line; `;` does so after any space too.
fn without_comment(line: &str) -> &str {
    if line.trim_start().starts_with(['#', ';']) {
        return "";
    }
    let mut before_semicolons = line.match_indices(';').map(|(at, _)| &line[..at]);
    before_semicolons.find(|before| before.ends_with(char::is_whitespace)).unwrap_or(line)
}
