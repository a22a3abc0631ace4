//! Where refit's sockets live. A socket's path may be only about 100 bytes long, so `TMPDIR` is no place for them.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, io, process};

use rustix::process::{Pid, geteuid, test_kill_process};

static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let given = ["XDG_RUNTIME_DIR", "TMPDIR"].map(|name| env::var(name).unwrap_or_default());
    let parents = [&given[0], "/tmp", &given[1], "/var/tmp", "/dev/shm"].into_iter();
    let usable = parents.filter(|parent| {
        parent.starts_with('/') && parent.len() < 40 && !parent.contains(['%', '$'])
    });
    let mut folders =
        usable.map(|parent| Path::new(parent).join(format!("refit-ssh-{}", geteuid().as_raw())));
    folders.find(|folder| make_private(folder)).inspect(|folder| remove_stale(folder))
});

pub fn new_socket_path() -> io::Result<PathBuf> {
    let folder = FOLDER.as_ref().ok_or_else(|| {
        io::Error::other("no private folder for ssh's sockets: set XDG_RUNTIME_DIR")
    })?;
    Ok(folder.join(format!("{}-{:08x}", process::id(), fastrand::u32(..))))
}

fn make_private(folder: &Path) -> bool {
    let _ = DirBuilder::new().mode(0o700).create(folder);
    let is_private = |found: fs::Metadata| {
        found.uid() == geteuid().as_raw() && found.mode() & 0o170_777 == 0o040_700
    };
    fs::symlink_metadata(folder).is_ok_and(is_private)
}

/// Removes the sockets of runs that were killed.
fn remove_stale(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let owner = entry
            .file_name()
            .to_str()
            .and_then(|name| Pid::from_raw(name.split_once('-')?.0.parse().ok()?));
        if owner.is_some_and(|owner| test_kill_process(owner) == Err(rustix::io::Errno::SRCH)) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
