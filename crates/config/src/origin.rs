//! Finds the text of a setting: in the environment, else in the file, else its default.

use std::path::{Path, PathBuf};

use refit_value::source::{Diagnostic, Position};

use super::file::ConfigFile;

pub struct Origins<'a> {
    pub file: Option<ConfigFile>,
    pub environment: &'a dyn Fn(&str) -> Option<String>,
    pub warnings: Vec<Diagnostic>,
}

/// The text of a setting, and where it came from.
pub struct Raw {
    pub text: String,
    /// The variable or key, as the user wrote it.
    pub name: String,
    pub position: Option<Position>,
}

impl Origins<'_> {
    /// `places` lists variables (`FORKS` for `ANSIBLE_FORKS`, `$EDITOR` for itself) and keys
    /// (`section.key`, or `key` in `[defaults]`), apart by spaces. The first that is set wins.
    pub fn find(&self, places: &str) -> Option<Raw> {
        places.split_whitespace().find_map(|place| {
            if !place.starts_with(char::is_lowercase) {
                let name = place.strip_prefix('$').map_or(format!("ANSIBLE_{place}"), Into::into);
                return Some(Raw { text: (self.environment)(&name)?, name, position: None });
            }
            let (section, key) = place.rsplit_once('.').unwrap_or(("defaults", place));
            let entry = self.file.as_ref()?.get(section, key)?;
            let position = Some(entry.position.clone());
            Some(Raw { text: unquote(entry.text.trim()).into(), name: key.into(), position })
        })
    }

    /// `$ANSIBLE_HOME` in a default stands for Ansible's home folder.
    pub fn find_or(&self, places: &str, default: &str) -> Raw {
        self.find(places).unwrap_or_else(|| {
            let home = self.find("HOME home").map(|home| home.path(&home.text));
            let home = home.as_deref().unwrap_or(Path::new("~/.ansible")).to_string_lossy();
            Raw {
                text: default.replace("$ANSIBLE_HOME", &home),
                name: places.into(),
                position: None,
            }
        })
    }
}

impl Raw {
    /// A relative path starts at the folder of the file that holds it, else at the current one.
    pub fn path(&self, text: &str) -> PathBuf {
        let current = std::env::current_dir().unwrap_or_default();
        let folder = self.position.as_ref().and_then(|position| position.path().parent());
        let text = text.trim().replace("{{CWD}}", &current.to_string_lossy());
        super::expand_path(&text, folder.unwrap_or(&current))
    }

    pub fn locate(&self, finding: Diagnostic) -> Diagnostic {
        Diagnostic { position: self.position.clone(), ..finding }
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let Self { name, text, .. } = self;
        self.locate(Diagnostic::invalid(format!("`{name}` must be {what}, not `{text}`")))
    }
}

pub fn unquote(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}
