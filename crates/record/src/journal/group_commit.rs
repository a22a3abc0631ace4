//! Syncs the journal to disk. Hosts that wait at the same time share one `fdatasync`.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::{Condvar, Mutex, MutexGuard};

/// How many folders above the journal the first sync also covers, so that the file and its key can
/// be found after a power cut: the run's folder, `runs`, and the state folder.
const FOLDERS: usize = 3;

pub struct GroupCommit {
    file: File,
    path: PathBuf,
    state: Mutex<State>,
    ended: Condvar,
}

#[derive(Default)]
struct State {
    /// How many bytes are synced.
    durable: u64,
    is_busy: bool,
    /// A failure is final: the kernel drops the unwritten data, and reports the next sync as a success.
    failure: Option<(io::ErrorKind, String)>,
}

impl GroupCommit {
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
