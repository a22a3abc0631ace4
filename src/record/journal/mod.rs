//! The engine's [`Journal`] as an encrypted, append-only file.
//!
//! The file is a header (a format line, a salt and a check of the key) and then one frame a record.

mod frame;
mod key;
mod syncs;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use frame::Opened;
use key::SHORTEST_KEY;
pub use key::{KEY_VARIABLE, Key};
use parking_lot::Mutex;
use ring::aead::LessSafeKey;
use serde::{Deserialize, Serialize};
use syncs::Syncs;

use super::folder::Appender;
use super::state::{appending, create_private_file};
use crate::engine::{Journal, Note};

pub(super) const JOURNAL: &str = "journal";
const FORMAT: &[u8] = b"refit journal 2\n";
/// It held the results of modules, and nothing about the run.
const FIRST_FORMAT: &[u8] = b"refit journal 1\n";
const SALT_LENGTH: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error("the journal key in {origin} is shorter than {SHORTEST_KEY} characters")]
    ShortKey { origin: String },
    #[error("cannot use the journal key {}: {error}", path.display())]
    KeyFile { path: PathBuf, error: io::Error },
    #[error("the file is not a journal that this version of refit can read")]
    UnknownFormat,
    #[error("the refit that began it kept too little to resume from; run its command again")]
    FirstFormat,
    #[error("it has no journal to go on from; run its command again")]
    Unbegun,
    #[error("the journal was written with another key; give that one in {KEY_VARIABLE}")]
    WrongKey,
    #[error("the journal is damaged at byte {offset}")]
    Damaged { offset: usize },
    #[error(transparent)]
    Io(#[from] io::Error),
}

#[derive(Serialize, Deserialize)]
enum Record {
    Invocation(Invocation),
    Secret(String),
    Notes(Vec<Note>),
}

/// How a run was started.
#[derive(Clone, Serialize, Deserialize)]
pub struct Invocation {
    /// Without the program's name.
    pub arguments: Vec<OsString>,
    pub directory: OsString,
    pub environment: Vec<(OsString, OsString)>,
    /// Its playbooks look at the world to see what is left, so resuming it means running it again.
    pub restarts: bool,
}

/// What the earlier lives of a run wrote.
#[derive(Default)]
pub struct Contents {
    /// The latest.
    pub invocation: Option<Invocation>,
    pub secrets: Vec<String>,
    pub notes: Vec<Note>,
}

pub struct JournalFile {
    key: LessSafeKey,
    file: Mutex<Appender>,
    syncs: Syncs,
}

impl JournalFile {
    pub fn create(path: &Path, key: &Key) -> Result<Self, JournalError> {
        let salt = key::random::<SALT_LENGTH>()?;
        let key = key.derive(&salt)?;
        let mut file = Appender { file: create_private_file(path)?, length: 0 };
        file.append(&[FORMAT, &salt, &frame::seal(&key, 0, Vec::new())?].concat())?;
        Ok(Self::start(key, file, path)?)
    }

    /// Opens the journal of an earlier life of a run, to recall it and go on. A torn last record
    /// is dropped.
    pub fn reopen(path: &Path, key: &Key) -> Result<(Self, Contents), JournalError> {
        let mut file = appending().read(true).open(path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        if bytes.starts_with(FIRST_FORMAT) {
            return Err(JournalError::FirstFormat);
        }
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
        let mut contents = Contents::default();
        loop {
            let (plain, size) = match frame::open(&key, offset as u64, &bytes[offset..]) {
                Opened::Record { plain, size } => (plain, size),
                Opened::End => break,
                Opened::Damaged => return Err(JournalError::Damaged { offset }),
            };
            match postcard::from_bytes(&plain).map_err(|_| JournalError::UnknownFormat)? {
                Record::Invocation(invocation) => contents.invocation = Some(invocation),
                Record::Secret(secret) => contents.secrets.push(secret),
                Record::Notes(notes) => contents.notes.extend(notes),
            }
            offset += size;
        }
        file.set_len(offset as u64)?;
        Ok((Self::start(key, Appender { file, length: offset as u64 }, path)?, contents))
    }

    fn start(key: LessSafeKey, file: Appender, path: &Path) -> io::Result<Self> {
        let syncs = Syncs::new(file.file.try_clone()?, path);
        Ok(Self { key, file: Mutex::new(file), syncs })
    }

    pub fn keep_invocation(&self, invocation: Invocation) -> io::Result<()> {
        self.write(&Record::Invocation(invocation))
    }

    /// A later life does not evaluate finished tasks, and so would not come upon their secrets.
    pub fn keep_secret(&self, secret: &str) -> io::Result<()> {
        self.write(&Record::Secret(secret.into()))
    }

    fn write(&self, record: &Record) -> io::Result<()> {
        let plain = postcard::to_stdvec(record).map_err(io::Error::other)?;
        let mut file = self.file.lock();
        let sealed = frame::seal(&self.key, file.length, plain)?;
        file.append(&sealed)
    }
}

impl Journal for JournalFile {
    fn append(&self, notes: Vec<Note>) -> io::Result<()> {
        self.write(&Record::Notes(notes))
    }

    fn sync(&self) -> io::Result<()> {
        self.syncs.wait(|| self.file.lock().length)
    }
}
