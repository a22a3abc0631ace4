//! The engine's [`Journal`] as an encrypted, append-only file.
//!
//! The file is a header (a format line, a salt and a check of the key) and then one frame a record.
//! A frame also says how much of the file was on the disk when it was written.

mod frame;
mod key;
mod syncs;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use frame::Opened;
use key::SHORTEST_KEY;
pub use key::{KEY_VARIABLE, Key};
use parking_lot::Mutex;
use refit_engine::{Journal, Note};
use ring::aead::LessSafeKey;
use serde::{Deserialize, Serialize};
use syncs::Syncs;

use super::folder::Appender;
use super::mask::Secrets;
use super::state::{appending, create_private_file};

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
    #[error("the journal is damaged at byte {offset}; run its command again")]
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
    secrets: OnceLock<Arc<Secrets>>,
    kept_secrets: Mutex<HashSet<String>>,
}

impl JournalFile {
    pub fn create(path: &Path, key: &Key) -> Result<Self, JournalError> {
        let salt = key::random::<SALT_LENGTH>()?;
        let key = key.derive(&salt)?;
        let mut file = Appender { file: create_private_file(path)?, length: 0 };
        file.append(&[FORMAT, &salt, &frame::seal(&key, 0, Vec::new())?].concat())?;
        Ok(Self::start(key, file, path)?)
    }

    /// Opens the journal of an earlier life of a run, with whichever key fits. What a power cut
    /// has torn is dropped.
    pub fn reopen(path: &Path, keys: &[Key]) -> Result<(Self, Contents), JournalError> {
        let mut file = appending().read(true).open(path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let (key, mut offset) = open_header(&bytes, keys)?;
        let mut contents = Contents::default();
        loop {
            let (plain, size) = match frame::open(&key, offset, &bytes[offset..]) {
                Opened::Record { plain, size } => (plain, size),
                Opened::End => break,
                Opened::Hole if !was_synced(&key, &bytes, offset) => break,
                Opened::Hole | Opened::Damaged => return Err(JournalError::Damaged { offset }),
            };
            let (_, record): (u64, Record) =
                postcard::from_bytes(&plain).map_err(|_| JournalError::UnknownFormat)?;
            match record {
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
        let (secrets, kept_secrets) = Default::default();
        Ok(Self { key, file: Mutex::new(file), syncs, secrets, kept_secrets })
    }

    /// From now on, keeps each of these that turns up in a note. By the next life, the vault or the
    /// file that it came from may hold another.
    pub fn watch_for(&self, secrets: &Arc<Secrets>) {
        self.secrets.get_or_init(|| Arc::clone(secrets));
    }

    pub fn keep_invocation(&self, invocation: Invocation) -> io::Result<()> {
        self.write(self.encode(&Record::Invocation(invocation))?)
    }

    /// A later life does not evaluate finished tasks, and so would not come upon their secrets.
    pub fn keep_secret(&self, secret: &str) -> io::Result<()> {
        let mut kept = self.kept_secrets.lock();
        if !kept.contains(secret) {
            self.write(self.encode(&Record::Secret(secret.into()))?)?;
            kept.insert(secret.into());
        }
        Ok(())
    }

    fn encode(&self, record: &Record) -> io::Result<Vec<u8>> {
        postcard::to_stdvec(&(self.syncs.durable(), record)).map_err(io::Error::other)
    }

    fn write(&self, plain: Vec<u8>) -> io::Result<()> {
        let mut file = self.file.lock();
        let sealed = frame::seal(&self.key, file.length, plain)?;
        file.append(&sealed)
    }
}

impl Journal for JournalFile {
    fn append(&self, notes: Vec<Note>) -> io::Result<()> {
        let plain = self.encode(&Record::Notes(notes))?;
        let found = self.secrets.get().map(|secrets| secrets.masker().find(&plain));
        for secret in found.into_iter().flatten() {
            self.keep_secret(&String::from_utf8_lossy(&plain[secret]))?;
        }
        self.write(plain)
    }

    fn sync(&self) -> io::Result<()> {
        self.syncs.wait(|| self.file.lock().length)
    }
}

/// Gives the file's own key, and the offset of its first record.
fn open_header(bytes: &[u8], keys: &[Key]) -> Result<(LessSafeKey, usize), JournalError> {
    if bytes.starts_with(FIRST_FORMAT) {
        return Err(JournalError::FirstFormat);
    }
    if bytes.iter().all(|byte| *byte == 0) {
        return Err(JournalError::Unbegun);
    }
    let (salt, rest) = bytes
        .strip_prefix(FORMAT)
        .and_then(|rest| rest.split_at_checked(SALT_LENGTH))
        .ok_or(JournalError::UnknownFormat)?;
    for key in keys {
        let key = key.derive(salt)?;
        match frame::open(&key, 0, rest) {
            Opened::Record { size, .. } => return Ok((key, FORMAT.len() + SALT_LENGTH + size)),
            Opened::End => return Err(JournalError::Unbegun),
            Opened::Hole | Opened::Damaged => {}
        }
    }
    Err(JournalError::WrongKey)
}

/// Whether a later record knew this one to be on the disk. No power cut explains its loss then, and
/// going on without it could repeat a command.
fn was_synced(key: &LessSafeKey, bytes: &[u8], offset: usize) -> bool {
    let later = (offset..bytes.len()).filter_map(|at| frame::unseal(key, at, &bytes[at..]));
    later.filter_map(|plain| postcard::from_bytes(&plain).ok()).any(|it: u64| it > offset as u64)
}
