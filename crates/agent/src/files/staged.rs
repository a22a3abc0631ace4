//! Staged files do not outlive their session.
//!
//! Each session lists its own in `staged/NODE.PID`, and removes them when refit goes away. If it is killed
//! first, the next session does. The shell fallback keeps the same lists.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process;
use std::sync::OnceLock;

use super::change::under_new_name;
use crate::leftovers;

static LIST: OnceLock<PathBuf> = OnceLock::new();

/// Removes what dead sessions left.
pub fn begin_session(folder: &Path, node: &str) {
    let lists = folder.join("staged");
    let _ = LIST.set(lists.join(format!("{node}.{}", process::id())));
    leftovers::of_dead_sessions(&lists, node).iter().for_each(|list| remove_listed(list));
}

pub fn end_session() {
    if let Some(list) = LIST.get() {
        remove_listed(list);
    }
}

/// Calls `make` with a new name in `folder`.
pub fn make<T>(
    folder: &Path,
    suffix: &str,
    make: impl Fn(&Path) -> io::Result<T>,
) -> io::Result<(PathBuf, T)> {
    under_new_name(folder, ".refit-", suffix, |path| {
        // A full home folder must not stop a write elsewhere.
        let _ = LIST.get().map(|list| note(list, path));
        make(path)
    })
}

pub fn is_elsewhere(staged: &Path, folder: &Path) -> bool {
    std::path::absolute(folder.join(".")).ok().as_deref() != staged.parent()
}

fn note(list: &Path, staged: &Path) -> io::Result<()> {
    let open = || File::options().append(true).create(true).mode(0o600).open(list);
    let mut list = open().or_else(|_| {
        DirBuilder::new().recursive(true).mode(0o700).create(list.parent().unwrap_or(list))?;
        open()
    })?;
    list.write_all(&[staged.as_os_str().as_bytes(), b"\0"].concat())
}

fn remove_listed(list: &Path) {
    let listed = fs::read(list).unwrap_or_default();
    // An entry without its end was cut short, and may name some other file.
    for path in listed.split_inclusive(|byte| *byte == 0).filter_map(|it| it.strip_suffix(b"\0")) {
        let _ = fs::remove_file(OsStr::from_bytes(path));
    }
    let _ = fs::remove_file(list);
}
