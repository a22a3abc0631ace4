//! Making and removing things, and setting their attributes.

use std::fs::{self, DirBuilder, File, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt, chown, lchown};
use std::path::{Path, PathBuf};

use refit_agent::protocol::{Attributes, Timestamp};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT, utimensat};

use super::{existing, text};

pub fn set_attributes(path: &Path, attributes: Attributes, follow: bool) -> io::Result<()> {
    let Attributes { mode, uid, gid, .. } = attributes;
    // The owner comes first, because changing it clears the set-id bits.
    if uid.is_some() || gid.is_some() {
        if follow { chown(path, uid, gid) } else { lchown(path, uid, gid) }?;
    }
    if let Some(mode) = mode.filter(|_| follow || !path.is_symlink()) {
        fs::set_permissions(path, Permissions::from_mode(mode))?;
    }
    if let Some(times) = timestamps(attributes) {
        utimensat(
            CWD,
            path,
            &times,
            if follow { AtFlags::empty() } else { AtFlags::SYMLINK_NOFOLLOW },
        )?;
    }
    Ok(())
}

pub fn timestamps(Attributes { accessed, modified, .. }: Attributes) -> Option<Timestamps> {
    let times =
        Timestamps { last_access: timespec(accessed), last_modification: timespec(modified) };
    accessed.or(modified).map(|_| times)
}

fn timespec(time: Option<Timestamp>) -> Timespec {
    match time {
        Some(time) => Timespec { tv_sec: time.seconds, tv_nsec: time.nanoseconds.into() },
        None => Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
    }
}

pub fn make_directory(path: &Path, attributes: Attributes) -> io::Result<Vec<String>> {
    let missing =
        path.ancestors().take_while(|folder| !folder.as_os_str().is_empty() && !folder.is_dir());
    let mut made = Vec::new();
    for folder in missing.collect::<Vec<_>>().into_iter().rev() {
        // Never more open than asked for, even for a moment.
        match DirBuilder::new()
            .mode(attributes.mode.map_or(0o777, |mode| mode & 0o777 | 0o700))
            .create(folder)
        {
            Ok(()) => {
                // Its group and set-gid bit decide the group of the next one.
                let mode = attributes.mode.map(|mode| mode | 0o700);
                set_attributes(folder, Attributes { mode, ..attributes }, true)?;
                made.push(folder);
            }
            Err(_) if folder.is_dir() => {}
            Err(error) => return Err(error),
        }
    }
    made.iter().rev().try_for_each(|folder| set_attributes(folder, attributes, true))?;
    Ok(made.into_iter().map(text).collect())
}

pub fn remove(path: &Path, recursive: bool) -> io::Result<()> {
    // With a slash at its end, a link would be followed.
    let path = path.components().as_path();
    let removed = match existing(fs::symlink_metadata(path))? {
        None => Ok(()),
        Some(found) if !found.is_dir() => fs::remove_file(path),
        Some(_) if recursive => fs::remove_dir_all(path),
        Some(_) => fs::remove_dir(path),
    };
    existing(removed).map(drop)
}

pub fn temporary(
    parent: &Path,
    prefix: &str,
    suffix: &str,
    directory: bool,
) -> io::Result<PathBuf> {
    under_new_name(parent, prefix, suffix, |path| create(path, directory)).map(|(path, ())| path)
}

pub fn create(path: &Path, directory: bool) -> io::Result<()> {
    if directory {
        DirBuilder::new().mode(0o700).create(path)
    } else {
        private_file(path).map(drop)
    }
}

pub fn private_file(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(path)
}

/// Calls `make` with random names until one is free.
pub fn under_new_name<T>(
    parent: &Path,
    prefix: &str,
    suffix: &str,
    make: impl Fn(&Path) -> io::Result<T>,
) -> io::Result<(PathBuf, T)> {
    loop {
        let random = RandomState::new().hash_one(0) >> 32;
        let path = std::path::absolute(parent.join(format!("{prefix}{random:08x}{suffix}")))?;
        match make(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            result => return result.map(|thing| (path, thing)),
        }
    }
}
