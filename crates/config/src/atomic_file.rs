//! The one way to write a file on the jump host so that no reader sees it half written.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// A file that is written under a temporary name beside its path, and renamed by [`Self::commit`].
/// Dropping it instead removes it, and leaves the path as it was.
///
/// The rename replaces a symbolic link at the path. To write through a link, resolve it first.
pub struct AtomicFile {
    staged: NamedTempFile,
    path: PathBuf,
}

impl AtomicFile {
    /// The file has `mode`, less the umask, from its creation on, so a secret is never exposed.
    pub fn create(path: &Path, mode: u32) -> io::Result<Self> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let staged = tempfile::Builder::new()
            .prefix(".refit-partial-")
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder.unwrap_or(Path::new(".")))?;
        Ok(Self { staged, path: path.to_owned() })
    }

    /// Like [`Self::create`], with `content` already written.
    pub fn with_content(path: &Path, mode: u32, content: &[u8]) -> io::Result<Self> {
        let new = Self::create(path, mode)?;
        new.file().write_all(content)?;
        Ok(new)
    }

    pub fn file(&self) -> &File {
        self.staged.as_file()
    }

    /// Where the content is until the commit.
    pub fn staged_path(&self) -> &Path {
        self.staged.path()
    }

    /// Syncs the content before the rename, so that a power cut leaves the old file or the new one.
    pub fn commit(self) -> io::Result<()> {
        self.file().sync_all()?;
        self.commit_unsynced()
    }

    /// Only renames. For files that are written once a host and can be made again, where waiting
    /// for the disk would slow every run.
    pub fn commit_unsynced(self) -> io::Result<()> {
        self.staged.persist(self.path)?;
        Ok(())
    }

    /// Like [`Self::commit`], but a file that is at the path by now stays, and this one is dropped.
    pub fn commit_if_absent(self) -> io::Result<()> {
        self.file().sync_all()?;
        match self.staged.persist_noclobber(self.path) {
            Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error),
            _ => Ok(()),
        }
    }
}
