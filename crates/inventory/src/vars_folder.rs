//! The `group_vars` and `host_vars` of one folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refit_config::vault::Files;
use refit_event::Event;
use refit_value::Map;
use refit_value::source::Diagnostic;

/// Folders nest no further, which also ends a loop of links.
const MAX_FOLDER_DEPTH: usize = 16;

/// The variables of each file that belongs to one name, in order. A fault is kept until the name
/// is used, because a run may lack the vault password for hosts that it leaves alone.
type Loaded = Arc<Result<Vec<Map>, Diagnostic>>;

pub struct VarsFolder {
    pub path: PathBuf,
    groups: HashMap<String, Loaded>,
    hosts: HashMap<String, Loaded>,
}

impl VarsFolder {
    pub fn read(folder: &Path, extensions: &[String], files: &Files) -> Self {
        let reader = Reader { extensions, files };
        let [groups, hosts] =
            ["group_vars", "host_vars"].map(|name| reader.names(&folder.join(name)));
        Self { path: std::path::absolute(folder).unwrap_or_else(|_| folder.into()), groups, hosts }
    }

    pub fn group(&self, name: &str) -> Result<&[Map], Diagnostic> {
        layers(self.groups.get(name))
    }

    pub fn host(&self, name: &str) -> Result<&[Map], Diagnostic> {
        layers(self.hosts.get(name))
    }
}

fn layers(loaded: Option<&Loaded>) -> Result<&[Map], Diagnostic> {
    loaded.map_or(Ok(&[]), |loaded| loaded.as_deref().map_err(Clone::clone))
}

struct Reader<'a> {
    extensions: &'a [String],
    files: &'a Files,
}

impl Reader<'_> {
    /// Of `web`, `web.yml`, `web.yaml` and `web.json`, only the first that exists counts.
    fn names(&self, folder: &Path) -> HashMap<String, Loaded> {
        let entries = if folder.is_dir() { visible_entries(folder) } else { Ok(Vec::new()) };
        let entries = entries.unwrap_or_else(|error| {
            let warning = Diagnostic::warning(error.message);
            self.files.sink().emit(Event::Diagnostic(&warning));
            Vec::new()
        });
        let loaded: Vec<_> = entries
            .into_iter()
            .filter(|(_, path)| path.is_dir() || path.is_file())
            .map(|(name, path)| (name, Arc::new(self.load(&path, 0))))
            .collect();
        let mut names = HashMap::new();
        for extension in std::iter::once("").chain(self.extensions.iter().map(String::as_str)) {
            for (file, layers) in &loaded {
                if let Some(name) = file.strip_suffix(extension) {
                    names.entry(name.into()).or_insert_with(|| Arc::clone(layers));
                }
            }
        }
        names
    }

    fn load(&self, path: &Path, depth: usize) -> Result<Vec<Map>, Diagnostic> {
        if !path.is_dir() {
            return Ok(vec![self.files.variables(path)?]);
        }
        check_depth(path, depth)?;
        let mut layers = Vec::new();
        for (name, path) in visible_entries(path)? {
            let wanted = match name.rfind('.') {
                None => path.is_dir() || path.is_file(),
                Some(dot) => path.is_file() && self.extensions.iter().any(|it| *it == name[dot..]),
            };
            if wanted && !name.ends_with('~') {
                layers.extend(self.load(&path, depth + 1)?);
            }
        }
        Ok(layers)
    }
}

pub fn check_depth(folder: &Path, depth: usize) -> Result<(), Diagnostic> {
    if depth > MAX_FOLDER_DEPTH {
        return Err(Diagnostic::invalid(format!(
            "{} is nested past the limit of {MAX_FOLDER_DEPTH} folders",
            folder.display()
        )));
    }
    Ok(())
}

/// What is in a folder and not hidden, sorted by name.
pub fn visible_entries(folder: &Path) -> Result<Vec<(String, PathBuf)>, Diagnostic> {
    let listed: Result<Vec<_>, _> = folder.read_dir().and_then(Iterator::collect);
    let mut entries: Vec<_> = listed
        .map_err(|error| Diagnostic::invalid(format!("cannot read {}: {error}", folder.display())))?
        .iter()
        .map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
        .filter(|(name, _)| !name.starts_with('.'))
        .collect();
    entries.sort();
    Ok(entries)
}
