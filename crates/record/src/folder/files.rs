//! The logs and attachments of a run, and their names.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::mask::Masker;
use crate::state::{create_private_file, create_private_folders};

pub const LOGS: &str = "logs";
const LONGEST_LABEL: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Log,
    Attachment,
}

/// A file's number, which starts its name and makes it unique.
#[derive(Clone, Copy)]
pub struct FileId(usize);

pub struct Files {
    folder: PathBuf,
    named: Mutex<Vec<Named>>,
}

struct Named {
    kind: Kind,
    /// The task in its name, to see whether a later secret is there. Nothing once it is renamed.
    task: Option<String>,
    /// Relative to the run folder.
    path: String,
}

impl Files {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), named: Mutex::default() }
    }

    /// Finds the files of a run that is resumed. Its events name `count` of them; one that a power
    /// cut has lost is made again, empty, so that the numbers stay in step.
    pub fn reopen(folder: &Path, count: usize) -> io::Result<Self> {
        create_private_folders(&folder.join(LOGS))?;
        let mut found = BTreeMap::new();
        for entry in fs::read_dir(folder.join(LOGS))? {
            let entry = entry?;
            let path = format!("{LOGS}/{}", entry.file_name().to_string_lossy());
            if entry.file_type()?.is_file() {
                found.extend(number_of(&path).map(|number| (number, path)));
            }
        }
        let mut named = Vec::new();
        while named.len() < count || found.contains_key(&(named.len() + 1)) {
            let path = if let Some(path) = found.remove(&(named.len() + 1)) {
                path
            } else {
                let path = name(FileId(named.len()), Kind::Log, &[]);
                create_private_file(&folder.join(&path)).map(|_| path)?
            };
            let is_log = Path::new(&path).extension().is_some_and(|end| end == "log");
            let task = path.split_once('-').map(|(_, words)| words.to_owned());
            named.push(Named {
                kind: if is_log { Kind::Log } else { Kind::Attachment },
                task,
                path,
            });
        }
        Ok(Self { folder: folder.to_owned(), named: Mutex::new(named) })
    }

    pub fn create(
        &self,
        kind: Kind,
        task: &str,
        labels: &[&str],
        masker: &Masker,
    ) -> io::Result<(FileId, File)> {
        let task = masker.name(task);
        let mut named = self.named.lock();
        let id = FileId(named.len());
        let path = name(id, kind, &[&[task.as_str()], labels].concat());
        let file = create_private_file(&self.folder.join(&path))?;
        named.push(Named { kind, task: Some(task), path });
        Ok((id, file))
    }

    pub fn path(&self, id: FileId) -> String {
        self.named.lock()[id.0].path.clone()
    }

    /// Today's name of a file that may have been renamed.
    pub fn current_path(&self, path: &str) -> Option<String> {
        let index = number_of(path)?.checked_sub(1)?;
        Some(self.named.lock().get(index)?.path.clone())
    }

    pub fn list(&self) -> Vec<(Kind, PathBuf)> {
        self.named.lock().iter().map(|file| (file.kind, self.folder.join(&file.path))).collect()
    }

    /// Renames each file whose name holds a secret to just its number. Returns whether any file
    /// has been renamed, now or before.
    pub fn rename_revealing(&self, masker: &Masker) -> io::Result<bool> {
        let mut named = self.named.lock();
        for (index, file) in named.iter_mut().enumerate() {
            if file.task.as_ref().is_some_and(|task| masker.name(task) != *task) {
                let path = name(FileId(index), file.kind, &[]);
                fs::rename(self.folder.join(&file.path), self.folder.join(&path))?;
                *file = Named { kind: file.kind, task: None, path };
            }
        }
        Ok(named.iter().any(|file| file.task.is_none()))
    }
}

/// The number that a file keeps when it is renamed.
pub fn number_of(path: &str) -> Option<usize> {
    let name = path.strip_prefix(LOGS)?.strip_prefix('/')?;
    name.split(['-', '.']).next()?.parse().ok()
}

fn name(id: FileId, kind: Kind, labels: &[&str]) -> String {
    let words: String = labels.iter().flat_map(|label| ["-".to_owned(), slug(label)]).collect();
    let extension = if kind == Kind::Log { ".log" } else { "" };
    format!("{LOGS}/{:05}{words}{extension}", id.0 + 1)
}

fn slug(label: &str) -> String {
    let words = label.split(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c));
    let words = words.map(|word| word.trim_matches('.')).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("_");
    slug.truncate(LONGEST_LABEL);
    slug
}
