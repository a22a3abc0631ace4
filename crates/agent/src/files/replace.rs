//! Atomic replacement: the new thing is made beside the old one, then renamed over it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use refit_agent::protocol::{Algorithm, Attributes, Expected, NewContent, Replacement};
use rustix::fs::{Mode, OFlags};

use super::change::{private_file, remove};
use super::inherit::{Old, inherit};
use super::inspect::{checksum, timestamp};
use super::lock::Lock;
use super::{existing, staged};

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub fn stage(path: &Path, content: &mut impl Read) -> io::Result<PathBuf> {
    // Some validators go by the extension.
    let extension = path
        .extension()
        .and_then(|extension| extension.to_str())
        .filter(|extension| extension.len() < 32);
    let suffix = extension.map(|extension| format!(".{extension}")).unwrap_or_default();
    let (staged, mut file) = staged::make(folder_of(path), &suffix, private_file)?;
    io::copy(content, &mut file).inspect_err(|_| drop(fs::remove_file(&staged)))?;
    Ok(staged)
}

/// Says whether the file was as expected. If not, it is untouched.
pub fn replace(how: &Replacement) -> io::Result<bool> {
    let path = Path::new(&how.path);
    let staged = match &how.content {
        NewContent::Bytes(data) => stage(path, &mut &data[..])?,
        NewContent::Staged(staged) => staged.into(),
        NewContent::Nothing if !path.exists() => return Ok(true),
        NewContent::Nothing => {
            return if_expected(path, &how.expected, || remove(path, false).map(|()| true));
        }
    };
    let replaced = commit(&staged, path, how);
    let _ = fs::remove_file(&staged);
    replaced
}

fn commit(staged: &Path, path: &Path, how: &Replacement) -> io::Result<bool> {
    let mut file = open_staged(staged)?;
    if path.exists() {
        // A crash must not turn a good file into an empty one.
        file.sync_data()?;
    }
    if_expected(path, &how.expected, || {
        if how.unsafe_writes && staged::is_elsewhere(staged, folder_of(path)) {
            return write_in_place(&mut file, path);
        }
        let old = Old::at(path, how.through_link);
        inherit(&file, old.as_ref(), how.source.as_deref().map(Path::new), how.attributes)?;
        if how.expected == Expected::Absent {
            return create(staged, path);
        }
        match fs::rename(staged, path) {
            Err(_) if how.unsafe_writes && old.is_some() => write_in_place(&mut file, path),
            renamed => renamed.map(|()| true),
        }
    })
}

/// Whoever can write to the folder could have put a link in its place.
fn open_staged(staged: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open(staged, flags, Mode::empty())?.into())
}

/// Makes the change under the file's lock, if the file is as expected.
fn if_expected(
    path: &Path,
    expected: &Expected,
    change: impl FnOnce() -> io::Result<bool>,
) -> io::Result<bool> {
    match expected {
        Expected::Absent if path.exists() => Ok(false),
        Expected::Absent => change(),
        Expected::Anything => {
            // It lets an edit that is under way finish, but no other program holds it up.
            let _lock = Lock::on(path, expected.patience());
            change()
        }
        Expected::Sha1(sum) => match existing(Lock::on(path, expected.patience()))? {
            Some(lock)
                if lock.is_on(path)
                    && existing(checksum(path, Algorithm::Sha1))?.as_ref() == Some(sum) =>
            {
                change()
            }
            _ => Ok(false),
        },
    }
}

/// A file that is absent has no lock, but unlike a rename, a hard link replaces nothing.
fn create(staged: &Path, path: &Path) -> io::Result<bool> {
    match fs::hard_link(staged, path) {
        Ok(()) => Ok(true),
        Err(_) if path.exists() => Ok(false),
        // A link that leads nowhere, or a file system without hard links.
        Err(_) => fs::rename(staged, path).map(|()| true),
    }
}

fn write_in_place(content: &mut File, path: &Path) -> io::Result<bool> {
    let mut file = File::options().write(true).open(path)?;
    let size = io::copy(content, &mut file)?;
    file.set_len(size).map(|()| true)
}

pub fn copy(mut source: File, from: &Path, to: &str, mut attributes: Attributes) -> io::Result<()> {
    let (path, original) = (Path::new(to), source.metadata()?);
    let staged = stage(path, &mut source)?;
    if Old::at(path, false).is_some() {
        let content = NewContent::Staged(super::text(&staged));
        return replace(&Replacement::new(to, content, attributes)).map(drop);
    }
    attributes.accessed.get_or_insert(timestamp(original.atime(), original.atime_nsec()));
    attributes.modified.get_or_insert(timestamp(original.mtime(), original.mtime_nsec()));
    let old = Old::copied(from, &original, folder_of(from) == folder_of(path));
    open_staged(&staged)
        .and_then(|file| inherit(&file, Some(&old), None, attributes))
        .and_then(|()| fs::rename(&staged, path))
        .inspect_err(|_| drop(fs::remove_file(&staged)))
}

pub fn link(target: &Path, path: &Path, hard: bool) -> io::Result<()> {
    let make = |link: &Path| if hard { fs::hard_link(target, link) } else { symlink(target, link) };
    let (staged, ()) = staged::make(folder_of(path), "", make)?;
    let renamed = fs::rename(&staged, path);
    // Renaming one name of a file over another succeeds and keeps both.
    let _ = fs::remove_file(&staged);
    renamed
}
