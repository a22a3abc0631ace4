//! Brings the journal to the disk, with one sync for all who wait at the same time.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::{Condvar, Mutex, MutexGuard};

/// The run's folder, the folder of all runs, and the state folder, which has the key.
const FOLDERS: usize = 3;

pub struct Syncs {
    file: File,
    path: PathBuf,
    state: Mutex<State>,
    ended: Condvar,
}

#[derive(Default)]
struct State {
    /// So many bytes are on the disk.
    durable: u64,
    is_busy: bool,
    /// After a failed sync the kernel has dropped the data, and a later one would not tell.
    failure: Option<(io::ErrorKind, String)>,
}

impl Syncs {
    pub fn new(file: File, path: &Path) -> Self {
        Self { file, path: path.into(), state: Mutex::default(), ended: Condvar::new() }
    }

    pub fn durable(&self) -> u64 {
        self.state.lock().durable
    }

    /// Returns once all that is written now is on the disk. `written` gives the file's length.
    pub fn wait(&self, written: impl Fn() -> u64) -> io::Result<()> {
        let wanted = written();
        let mut state = self.state.lock();
        loop {
            self.ended.wait_while(&mut state, |it| it.is_busy && it.durable < wanted);
            if let Some((kind, message)) = &state.failure {
                return Err(io::Error::new(*kind, message.clone()));
            }
            if state.durable >= wanted {
                return Ok(());
            }
            state.is_busy = true;
            let (length, is_first) = (written(), state.durable == 0);
            match MutexGuard::unlocked(&mut state, || self.sync(is_first)) {
                Ok(()) => state.durable = length,
                Err(error) => state.failure = Some((error.kind(), error.to_string())),
            }
            state.is_busy = false;
            self.ended.notify_all();
        }
    }

    fn sync(&self, with_folders: bool) -> io::Result<()> {
        self.file.sync_data()?;
        for folder in self.path.ancestors().skip(1).take(if with_folders { FOLDERS } else { 0 }) {
            // Some file systems cannot sync a folder, and need not.
            _ = File::open(folder).and_then(|folder| folder.sync_all());
        }
        Ok(())
    }
}
