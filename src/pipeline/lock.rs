//! `--lock`: an `flock`, which ends with its process and so is never stale.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, process, thread};

use chrono::Utc;
use rustix::fs::OFlags;

#[derive(Debug, thiserror::Error)]
pub enum LockError {
    #[error("the lock `{name}` is held by {holder}")]
    Held { name: String, holder: String },
    #[error("cannot lock {}: {error}", path.display())]
    Unusable { path: PathBuf, error: io::Error },
}

pub struct Lock {
    _file: File,
}

impl Lock {
    pub fn take(name: &str, run: &str) -> Result<Self, LockError> {
        let path = folder().join(format!("refit-{name}.lock"));
        let unusable = |error| LockError::Unusable { path: path.clone(), error };
        let mut file = open(&path).map_err(unusable)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(unusable(error)),
            Err(TryLockError::WouldBlock) => {
                return Err(LockError::Held { name: name.to_owned(), holder: holder(&path) });
            }
        }
        let uid = || format!("uid {}", rustix::process::getuid().as_raw());
        let user = env::var("USER").unwrap_or_else(|_| uid());
        let since = Utc::now().format("%F %T UTC");
        let holder = format!("{run}, process {} of {user}, since {since}\n", process::id());
        file.set_len(0).and_then(|()| file.write_all(holder.as_bytes())).map_err(unusable)?;
        Ok(Self { _file: file })
    }
}

/// All accounts must choose the same folder. So `/run/lock` is used only if everyone can write to
/// it, not whenever this account can.
fn folder() -> PathBuf {
    let is_shared = fs::metadata("/run/lock").is_ok_and(|it| it.mode() & 0o002 != 0);
    let chosen = env::var_os("REFIT_LOCK_DIR").filter(|folder| !folder.is_empty());
    chosen.map_or_else(|| if is_shared { "/run/lock" } else { "/tmp" }.into(), PathBuf::from)
}

/// Anyone can write to the folder, so a symbolic or hard link to another file is refused.
fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.write(true).custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed());
    // `fs.protected_regular` forbids O_CREAT on a file that another account made.
    let file = match options.clone().create_new(true).open(path) {
        Ok(file) => file.set_permissions(Permissions::from_mode(0o666)).map(|()| file)?,
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => options.open(path)?,
        Err(error) => return Err(error),
    };
    let found = file.metadata()?;
    if found.is_file() && found.nlink() == 1 {
        Ok(file)
    } else {
        Err(io::Error::other("it is not a plain file"))
    }
}

fn holder(path: &Path) -> String {
    // A run that took the lock this instant has yet to write its name.
    thread::sleep(Duration::from_millis(100));
    let text = fs::read_to_string(path).unwrap_or_default();
    text.lines().next().unwrap_or("another process").to_owned()
}
