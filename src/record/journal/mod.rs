//! The engine's [`Journal`] as an encrypted, append-only file.
//!
//! The file is a header (a format line, a salt and a check of the key) and then one frame a record.

mod frame;
mod key;
mod stored;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use frame::Opened;
use key::SHORTEST_KEY;
pub use key::{KEY_VARIABLE, Key};
use parking_lot::Mutex;
use ring::aead::LessSafeKey;
use serde::{Deserialize, Serialize};

use super::chore::Chore;
use super::folder::Appender;
use super::state::{appending, create_private_file};
use crate::engine::{Journal, Recalled};
use crate::value::Map;

const FORMAT: &[u8] = b"refit journal 1\n";
const SALT_LENGTH: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error("the journal key in {origin} is shorter than {SHORTEST_KEY} characters")]
    ShortKey { origin: String },
    #[error("cannot use the journal key {}: {error}", path.display())]
    KeyFile { path: PathBuf, error: io::Error },
    #[error("the file is not a journal that this version of refit can read")]
    UnknownFormat,
    #[error("the journal was written with another key; give that one in {KEY_VARIABLE}")]
    WrongKey,
    #[error("the journal is damaged at byte {offset}")]
    Damaged { offset: usize },
    #[error(transparent)]
    Io(#[from] io::Error),
}

#[derive(Serialize, Deserialize)]
enum Record {
    ChangeBegun { step: String },
    Finished { step: String, result: stored::Entries },
}

pub struct JournalFile {
    key: LessSafeKey,
    file: Mutex<Appender>,
    earlier: HashMap<String, Recalled>,
    /// A plain write already survives `kill -9`. Only a power cut needs this, so no step waits.
    syncer: Chore,
    sync_failure: Arc<OnceLock<io::Error>>,
}

impl JournalFile {
    pub fn create(path: &Path, key: &Key) -> Result<Self, JournalError> {
        let salt = key::random::<SALT_LENGTH>()?;
        let key = key.derive(&salt)?;
        let mut file = Appender { file: create_private_file(path)?, length: 0 };
        file.append(&[FORMAT, &salt, &frame::seal(&key, 0, Vec::new())?].concat())?;
        Self::start(key, file, HashMap::new())
    }

    /// Opens the journal of an earlier life of a run, to recall it and go on. A torn last record
    /// is dropped.
    pub fn reopen(path: &Path, key: &Key) -> Result<Self, JournalError> {
        let mut file = appending().read(true).open(path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let (salt, rest) = bytes
            .strip_prefix(FORMAT)
            .and_then(|rest| rest.split_at_checked(SALT_LENGTH))
            .ok_or(JournalError::UnknownFormat)?;
        let key = key.derive(salt)?;
        let mut offset = match frame::open(&key, 0, rest) {
            Opened::Record { size, .. } => FORMAT.len() + SALT_LENGTH + size,
            Opened::End => return Err(JournalError::UnknownFormat),
            Opened::Damaged => return Err(JournalError::WrongKey),
        };
        let mut earlier = HashMap::new();
        loop {
            let (plain, size) = match frame::open(&key, offset as u64, &bytes[offset..]) {
                Opened::Record { plain, size } => (plain, size),
                Opened::End => break,
                Opened::Damaged => return Err(JournalError::Damaged { offset }),
            };
            match postcard::from_bytes(&plain).map_err(|_| JournalError::UnknownFormat)? {
                Record::ChangeBegun { step } => earlier.insert(step, Recalled::ChangeBegun),
                Record::Finished { step, result } => {
                    earlier.insert(step, Recalled::Finished(stored::restore(result)))
                }
            };
            offset += size;
        }
        file.set_len(offset as u64)?;
        Self::start(key, Appender { file, length: offset as u64 }, earlier)
    }

    fn start(
        key: LessSafeKey,
        file: Appender,
        earlier: HashMap<String, Recalled>,
    ) -> Result<Self, JournalError> {
        let sync_failure = Arc::new(OnceLock::new());
        let (failure, handle) = (Arc::clone(&sync_failure), file.file.try_clone()?);
        let syncer = Chore::spawn("journal", move || {
            if let Err(error) = handle.sync_data() {
                _ = failure.set(error);
            }
        })?;
        Ok(Self { key, file: Mutex::new(file), earlier, syncer, sync_failure })
    }

    /// Returns once every record is on the disk.
    pub fn close(&self) -> io::Result<()> {
        self.syncer.finish();
        self.check_syncs()
    }

    fn check_syncs(&self) -> io::Result<()> {
        self.sync_failure.get().map_or(Ok(()), |it| Err(io::Error::new(it.kind(), it.to_string())))
    }

    fn append(&self, record: &Record) -> io::Result<()> {
        let plain = postcard::to_stdvec(record).map_err(io::Error::other)?;
        let mut file = self.file.lock();
        let sealed = frame::seal(&self.key, file.length, plain)?;
        file.append(&sealed)?;
        drop(file);
        self.syncer.request();
        self.check_syncs()
    }
}

impl Journal for JournalFile {
    fn recall(&self, key: &str) -> Recalled {
        self.earlier.get(key).cloned().unwrap_or(Recalled::Nothing)
    }

    fn note_change(&self, key: &str) -> io::Result<()> {
        self.append(&Record::ChangeBegun { step: key.to_owned() })
    }

    fn record(&self, key: &str, result: &Map) -> io::Result<()> {
        self.append(&Record::Finished { step: key.to_owned(), result: stored::store(result) })
    }
}
