//! Atomic replacement: the new thing is made beside the old one, then renamed over it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, chown, symlink};
use std::path::{Path, PathBuf};

use refit_agent::protocol::Attributes;
use rustix::fs::{XattrFlags, getxattr, setxattr};

use super::change::{private_file, set_attributes, under_new_name};
use super::existing;
use super::inspect::timestamp;
use crate::session::UMASK;

const PREFIX: &str = ".refit-";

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
    let (staged, mut file) = under_new_name(folder_of(path), PREFIX, &suffix, private_file)?;
    io::copy(content, &mut file).inspect_err(|_| drop(fs::remove_file(&staged)))?;
    Ok(staged)
}

pub fn commit(staged: &Path, path: &Path, attributes: Attributes) -> io::Result<()> {
    match put_in_place(staged, path, attributes) {
        Ok(()) => Ok(()),
        Err(error) => {
            let moved = if error.kind() == io::ErrorKind::CrossesDevices
                && folder_of(staged) != folder_of(path)
            {
                File::open(staged)
                    .and_then(|mut file| commit(&stage(path, &mut file)?, path, attributes))
            } else {
                Err(error)
            };
            let _ = fs::remove_file(staged);
            moved
        }
    }
}

fn put_in_place(staged: &Path, path: &Path, attributes: Attributes) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if let Some(old) = &old {
        // A crash must not turn a good file into an empty one.
        File::open(staged)?.sync_data()?;
        keep_owner(staged, old);
        keep_labels(staged, path);
    }
    let mode = attributes.mode.or(old.map(|old| old.mode() & 0o7777)).unwrap_or(0o666 & !*UMASK);
    set_attributes(staged, Attributes { mode: Some(mode), ..attributes }, true)?;
    fs::rename(staged, path)
}

/// As far as the account may.
fn keep_owner(staged: &Path, old: &fs::Metadata) {
    let _ = chown(staged, Some(old.uid()), Some(old.gid()))
        .or_else(|_| chown(staged, None, Some(old.gid())));
}

fn keep_labels(staged: &Path, old: &Path) {
    let mut value = vec![0; 16 << 10];
    for name in ["security.selinux", "system.posix_acl_access"] {
        if let Ok(length) = getxattr(old, name, &mut value[..]) {
            // File systems that are mounted with one label for everything refuse this.
            let _ = setxattr(staged, name, &value[..length], XattrFlags::empty());
        }
    }
}

pub fn copy(mut source: File, path: &Path, mut attributes: Attributes) -> io::Result<()> {
    let original = source.metadata()?;
    let is_new = existing(fs::metadata(path))?.is_none();
    let staged = stage(path, &mut source)?;
    if is_new {
        keep_owner(&staged, &original);
        attributes.mode.get_or_insert(original.mode() & 0o7777);
        attributes.accessed.get_or_insert(timestamp(original.atime(), original.atime_nsec()));
        attributes.modified.get_or_insert(timestamp(original.mtime(), original.mtime_nsec()));
    }
    commit(&staged, path, attributes)
}

pub fn link(target: &Path, path: &Path, hard: bool) -> io::Result<()> {
    let make = |link: &Path| if hard { fs::hard_link(target, link) } else { symlink(target, link) };
    let (staged, ()) = under_new_name(folder_of(path), PREFIX, "", make)?;
    let renamed = fs::rename(&staged, path);
    // Renaming one name of a file over another succeeds and keeps both.
    let _ = fs::remove_file(&staged);
    renamed
}
