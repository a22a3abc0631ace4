//! The engine's [`JournalStore`] as an encrypted, append-only file.
//!
//! The file starts with a format line, a salt, and an empty frame that shows whether a key is the
//! right one. Each further frame holds one `JournalRecord`, and how many bytes of the file had been
//! synced when it was written. That number tells the effects of a power cut from other damage.

mod frame;
mod group_commit;
mod key;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use frame::Opened;
use group_commit::GroupCommit;
pub(crate) use key::KEY_VARIABLE;
pub use key::Key;
use key::SHORTEST_KEY;
use parking_lot::Mutex;
use refit_engine::{JournalStore, Note};
use ring::aead::LessSafeKey;
use serde::{Deserialize, Serialize};

use super::folder::Appender;
use super::mask::Secrets;
use super::state::{appending, create_private_file};

pub(super) const JOURNAL: &str = "journal";
const FORMAT: &[u8] = b"refit journal 2\n";
const SALT_LENGTH: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error("the journal key in {origin} is shorter than {SHORTEST_KEY} characters")]
    ShortKey { origin: String },
    #[error("cannot use the journal key {}: {error}", path.display())]
    KeyFile { path: PathBuf, error: io::Error },
    #[error("the file is not a journal that this version of refit can read")]
    UnknownFormat,
    #[error("it has no journal to go on from; run its command again")]
    Empty,
    #[error("the journal was written with another key; give that one in {KEY_VARIABLE}")]
    WrongKey,
    #[error("the journal is damaged at byte {offset}; run its command again")]
    Damaged { offset: usize },
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Stored with postcard, which writes neither names nor types. So a new variant goes at the end,
/// and the fields of an existing one never change.
#[derive(Serialize, Deserialize)]
enum JournalRecord {
    CommandLine(CommandLine),
    Secret(String),
    Notes(Vec<Note>),
    Spec { json: String, restarts: bool },
}

/// What was run.
pub struct StoredRun {
    pub request: StoredRequest,
    /// Its playbooks work out for themselves what is left to do, so resuming runs them again.
    pub restarts: bool,
}

pub enum StoredRequest {
    /// The command line's `RunSpec`. It is JSON, not postcard, so that it can gain fields.
    Spec(String),
    CommandLine(CommandLine),
}

/// What earlier versions of refit stored in place of a specification. It is read, and never written.
#[derive(Serialize, Deserialize)]
pub struct CommandLine {
    /// Without the program's name.
    pub arguments: Vec<OsString>,
    pub directory: OsString,
    pub environment: Vec<(OsString, OsString)>,
    restarts: bool,
}

/// All that a journal holds.
#[derive(Default)]
pub struct Contents {
    /// The latest: each resume stores the run again, with the flags that it overrode.
    pub run: Option<StoredRun>,
    pub secrets: Vec<String>,
    pub notes: Vec<Note>,
}

pub struct JournalFile {
    key: LessSafeKey,
    file: Mutex<Appender>,
    commits: GroupCommit,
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

    /// Opens the journal of a run that is resumed, with whichever key fits. Records at the end that
    /// a power cut left half written are dropped.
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
            let (_, record): (u64, JournalRecord) =
                postcard::from_bytes(&plain).map_err(|_| JournalError::UnknownFormat)?;
            match record {
                JournalRecord::CommandLine(line) => {
                    let (restarts, request) = (line.restarts, StoredRequest::CommandLine(line));
                    contents.run = Some(StoredRun { request, restarts });
                }
                JournalRecord::Spec { json, restarts } => {
                    contents.run = Some(StoredRun { request: StoredRequest::Spec(json), restarts });
                }
                JournalRecord::Secret(secret) => contents.secrets.push(secret),
                JournalRecord::Notes(notes) => contents.notes.extend(notes),
            }
            offset += size;
        }
        file.set_len(offset as u64)?;
        Ok((Self::start(key, Appender { file, length: offset as u64 }, path)?, contents))
    }

    fn start(key: LessSafeKey, file: Appender, path: &Path) -> io::Result<Self> {
        let commits = GroupCommit::new(file.file.try_clone()?, path);
        let (secrets, kept_secrets) = Default::default();
        Ok(Self { key, file: Mutex::new(file), commits, secrets, kept_secrets })
    }

    /// From now on, stores each of these secrets that occurs in a note. A resumed run must mask it
    /// in restored results, even if the vault or file that it came from has changed by then.
    pub(crate) fn watch_for(&self, secrets: &Arc<Secrets>) {
        self.secrets.get_or_init(|| Arc::clone(secrets));
    }

    /// Stores what is run. See [`StoredRun`].
    pub fn keep_spec(&self, json: String, restarts: bool) -> io::Result<()> {
        self.write(self.encode(&JournalRecord::Spec { json, restarts })?)
    }

    /// Stores a secret for a resumed run to mask. That run does not evaluate finished tasks again,
    /// so it would not learn their secrets by itself.
    pub fn keep_secret(&self, secret: &str) -> io::Result<()> {
        let mut kept = self.kept_secrets.lock();
        if !kept.contains(secret) {
            self.write(self.encode(&JournalRecord::Secret(secret.into()))?)?;
            kept.insert(secret.into());
        }
        Ok(())
    }

    fn encode(&self, record: &JournalRecord) -> io::Result<Vec<u8>> {
        postcard::to_stdvec(&(self.commits.durable(), record)).map_err(io::Error::other)
    }

    fn write(&self, plain: Vec<u8>) -> io::Result<()> {
        let mut file = self.file.lock();
        let sealed = frame::seal(&self.key, file.length, plain)?;
        file.append(&sealed)
    }
}

impl JournalStore for JournalFile {
    fn append(&self, notes: Vec<Note>) -> io::Result<()> {
        let plain = self.encode(&JournalRecord::Notes(notes))?;
        let found = self.secrets.get().map(|secrets| secrets.masker().find(&plain));
        for secret in found.into_iter().flatten() {
            self.keep_secret(&String::from_utf8_lossy(&plain[secret]))?;
        }
        self.write(plain)
    }

    fn sync(&self) -> io::Result<()> {
        self.commits.wait(|| self.file.lock().length)
    }
}

/// Gives the file's own key, and the offset of its first record.
fn open_header(bytes: &[u8], keys: &[Key]) -> Result<(LessSafeKey, usize), JournalError> {
    if bytes.iter().all(|byte| *byte == 0) {
        return Err(JournalError::Empty);
    }
    let (salt, rest) = bytes
        .strip_prefix(FORMAT)
        .and_then(|rest| rest.split_at_checked(SALT_LENGTH))
        .ok_or(JournalError::UnknownFormat)?;
    for key in keys {
        let key = key.derive(salt)?;
        match frame::open(&key, 0, rest) {
            Opened::Record { size, .. } => return Ok((key, FORMAT.len() + SALT_LENGTH + size)),
            Opened::End => return Err(JournalError::Empty),
            Opened::Hole | Opened::Damaged => {}
        }
    }
    Err(JournalError::WrongKey)
}

/// Whether a later record says that the one at `offset` had been synced. If so, it was not lost to
/// a power cut but damaged, and resuming without it could repeat a command.
fn was_synced(key: &LessSafeKey, bytes: &[u8], offset: usize) -> bool {
    let later = (offset..bytes.len()).filter_map(|at| frame::unseal(key, at, &bytes[at..]));
    later.filter_map(|plain| postcard::from_bytes(&plain).ok()).any(|it: u64| it > offset as u64)
}
