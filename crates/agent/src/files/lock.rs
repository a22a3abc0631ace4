//! The lock under which a file is compared and replaced. `lock.sh` takes the same one for the shell fallback.
//!
//! It is `flock` on the file itself, which any account that can read the file can take, and which ends with its
//! holder. Where `flock` cannot be used, as on NFS or in a shell that lacks the program, a link in `/tmp` stands in
//! for it, and names the holder's process. A shell always makes that marker. Each kind of holder waits for the other.

use std::fs::{self, File, Metadata, TryLockError};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{io, process, thread};

use refit_agent::protocol::LOCKED;

pub struct Lock {
    file: File,
    identity: (u64, u64),
    marker: Option<PathBuf>,
}

fn identity(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

impl Lock {
    pub fn on(path: &Path, patience: Duration) -> io::Result<Self> {
        // Opening a pipe would block, and opening a device may set it off.
        if !fs::metadata(path)?.is_file() {
            return Err(io::ErrorKind::NotFound.into());
        }
        let (file, began) = (File::open(path)?, Instant::now());
        let mut lock = Self { identity: identity(&file.metadata()?), file, marker: None };
        while !lock.take() {
            if began.elapsed() > patience {
                return Err(io::Error::other(LOCKED));
            }
            thread::sleep(Duration::from_millis(10));
        }
        Ok(lock)
    }

    /// The holder before this one may have replaced the file.
    pub fn is_on(&self, path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|now| identity(&now) == self.identity)
    }

    fn take(&mut self) -> bool {
        let (device, inode) = self.identity;
        let marker = PathBuf::from(format!("/tmp/.refit-lock-{device}-{inode}"));
        match self.file.try_lock() {
            Err(TryLockError::WouldBlock) => return false,
            _ if is_held(&marker) => return false,
            Ok(()) => return true,
            Err(TryLockError::Error(_)) => {}
        }
        self.marker = symlink(process::id().to_string(), &marker).ok().map(|()| marker);
        self.marker.is_some()
    }
}

/// Removes a marker whose holder is gone.
fn is_held(marker: &Path) -> bool {
    let Ok(pid) = fs::read_link(marker) else { return false };
    let is_alive = Path::new("/proc").join(&pid).exists();
    if !is_alive && fs::read_link(marker).is_ok_and(|still| still == pid) {
        let _ = fs::remove_file(marker);
    }
    is_alive
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.marker.as_ref().map(fs::remove_file);
        // A command that is being started holds a copy of the descriptor for a moment.
        let _ = self.file.unlock();
    }
}
