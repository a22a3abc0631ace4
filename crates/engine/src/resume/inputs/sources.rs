//! Digests of the files and folders on the jump host that tasks read.
//!
//! A run may change its own sources, for example in a build folder. Those changes are recorded as
//! rewrites, so that a resume does not take them for the user's edits.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::resume::format::{Rewrite, digest_bytes, first_bytes};
use crate::variables::{KIND, MODES, PATTERN};

/// A larger file is hashed only once in a run, on a thread of its own while its task runs.
const LARGE: u64 = 1 << 20;
/// A file's times come from a clock that may lag this much.
const CLOCK_TICK: Duration = Duration::from_millis(10);

type Hashing = Arc<OnceLock<Option<u64>>>;

#[derive(Default)]
pub struct Sources {
    /// The digests of large files, by device, inode, size and time of the last change.
    large: Mutex<HashMap<(u64, u64, u64, SystemTime), Hashing>>,
    /// The digests under which the journal has each source.
    relied_on: Mutex<HashMap<String, HashSet<u64>>>,
    /// When tasks were changing the jump host.
    local_work: Mutex<Vec<Range<SystemTime>>>,
    has_local_work: AtomicBool,
}

/// A source's digest, and when the source last changed.
struct State {
    digest: u64,
    changed: SystemTime,
}

impl Sources {
    /// `None` for a source that is gone. That is no edit: it may have been a temporary file of the
    /// run.
    pub fn digest(&self, name: &str) -> Option<u64> {
        self.state(name).map(|state| state.digest)
    }

    /// For a large file, starts hashing it and returns its size, which serves as its digest
    /// meanwhile.
    pub fn provisional(&self, name: &str) -> Option<u64> {
        let metadata = large_file(name)?;
        let (hashing, path) = (self.hashing(&metadata), PathBuf::from(name));
        if hashing.get().is_none() && Arc::strong_count(&hashing) == 2 {
            // Without a thread, the file is hashed when its digest is needed.
            _ = thread::Builder::new().spawn(move || {
                // The task's transfer leaves gaps enough. On Linux this concerns the one thread.
                _ = rustix::process::nice(10);
                *hashing.get_or_init(|| hash(&path).ok())
            });
        }
        Some(metadata.len())
    }

    /// Notes that a task in the journal read the source in this state.
    pub fn rely_on(&self, name: &str, digest: u64) {
        self.relied_on.lock().entry(name.to_owned()).or_default().insert(digest);
    }

    /// Returns true the first time.
    pub fn begin_local_work(&self) -> bool {
        !self.has_local_work.swap(true, Ordering::Relaxed)
    }

    pub fn has_local_work(&self) -> bool {
        self.has_local_work.load(Ordering::Relaxed)
    }

    pub fn end_local_work(&self, began: SystemTime) {
        self.local_work.lock().push(began - CLOCK_TICK..SystemTime::now());
    }

    /// The sources whose last change came while a task was changing the jump host.
    pub fn rewrites(&self) -> Vec<Rewrite> {
        let (work, mut rewrites) = (self.local_work.lock(), Vec::new());
        for (name, digests) in self.relied_on.lock().iter() {
            let Some(State { digest: to, changed }) = self.state(name) else { continue };
            let stale = digests.iter().filter(|from| **from != to);
            // A path that was removed has no time of change, so it is put down to the run.
            let is_own = || name.starts_with(KIND) || work.iter().any(|it| it.contains(&changed));
            let own = stale.filter(|_| is_own());
            rewrites.extend(own.map(|from| Rewrite { name: name.clone(), from: *from, to }));
        }
        rewrites
    }

    fn state(&self, name: &str) -> Option<State> {
        match name.split_at_checked(1).and_then(|(sign, rest)| Some((sign.chars().next()?, rest))) {
            Some((PATTERN, pattern)) => matches(pattern),
            Some((KIND, path)) => Some(kind(Path::new(path))),
            Some((MODES, path)) => self.walk(Path::new(path), true, &mut Vec::new()),
            _ => self.walk(Path::new(name), false, &mut Vec::new()),
        }
    }

    fn walk(&self, path: &Path, of_modes: bool, ancestors: &mut Vec<PathBuf>) -> Option<State> {
        let metadata = fs::metadata(path).ok()?;
        let mut changed = last_change(&metadata);
        if !metadata.is_dir() {
            let digest = match metadata.len() {
                _ if !metadata.is_file() => None,
                _ if of_modes => Some(metadata.mode().into()),
                // The files of /proc have no size, and differ each time that they are read.
                0 => Some(digest_bytes(&[])),
                1..=LARGE => hash(path).ok(),
                _ => *self.hashing(&metadata).get_or_init(|| hash(path).ok()),
            };
            return Some(State { digest: digest?, changed });
        }
        let real = path.canonicalize().ok()?;
        if ancestors.iter().any(|ancestor| ancestor.starts_with(&real)) {
            return None;
        }
        let mut entries: Vec<_> = path.read_dir().ok()?.flatten().collect();
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        ancestors.push(real);
        let mut hasher = Sha256::new();
        for entry in entries {
            let (path, state) = (entry.path(), self.walk(&entry.path(), of_modes, ancestors));
            for text in [entry.file_name(), path.read_link().unwrap_or_default().into()] {
                hasher.update([text.as_encoded_bytes(), b"\0"].concat());
            }
            hasher.update(state.as_ref().map_or(0, |state| state.digest).to_le_bytes());
            changed = state.map_or(changed, |state| state.changed.max(changed));
        }
        ancestors.pop();
        Some(State { digest: first_bytes(&hasher.finalize()), changed })
    }

    fn hashing(&self, file: &Metadata) -> Hashing {
        let version = (file.dev(), file.ino(), file.len(), last_change(file));
        Arc::clone(self.large.lock().entry(version).or_default())
    }
}

/// Whether `digest` is the provisional one of a large file that has kept its size.
pub fn is_size_of(name: &str, digest: u64) -> bool {
    large_file(name).is_some_and(|file| file.len() == digest)
}

fn large_file(name: &str) -> Option<Metadata> {
    fs::metadata(name).ok().filter(|file| file.is_file() && file.len() > LARGE)
}

pub fn describe(name: &str) -> String {
    let signs = [(PATTERN, "the list of files at"), (KIND, "what is at"), (MODES, "the mode of")];
    let signed = signs.into_iter().find_map(|(sign, what)| Some((what, name.strip_prefix(sign)?)));
    let plain = || (if Path::new(name).is_dir() { "the folder" } else { "the file" }, name);
    let (what, path) = signed.unwrap_or_else(plain);
    format!("{what} {path}")
}

fn kind(path: &Path) -> State {
    let traits = [path.exists(), path.is_file(), path.is_dir(), path.is_symlink()];
    let target = path.read_link().unwrap_or_default();
    let bytes = [&traits.map(u8::from), target.as_os_str().as_encoded_bytes()].concat();
    State { digest: digest_bytes(&bytes), changed: SystemTime::UNIX_EPOCH }
}

fn matches(pattern: &str) -> Option<State> {
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    // As in the lookup `fileglob`, `**` means the same as `*`.
    let mut pattern = pattern.to_owned();
    while pattern.contains("**") {
        pattern = pattern.replace("**", "*");
    }
    let paths: Vec<_> = glob::glob_with(&pattern, options).ok()?.flatten().collect();
    let folders = paths.iter().filter_map(|path| fs::metadata(path.parent()?).ok());
    let changed = folders.map(|folder| last_change(&folder)).max()?;
    let names: Vec<_> = paths.iter().map(|path| path.as_os_str().as_encoded_bytes()).collect();
    Some(State { digest: digest_bytes(&names.join(&0)), changed })
}

fn hash(path: &Path) -> io::Result<u64> {
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Sha256::new(), vec![0; 64 << 10]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(first_bytes(&hasher.finalize())),
            count => hasher.update(&buffer[..count]),
        }
    }
}

fn last_change(file: &Metadata) -> SystemTime {
    let seconds = Duration::from_secs(file.ctime().try_into().unwrap_or_default());
    let rest = Duration::from_nanos(file.ctime_nsec().try_into().unwrap_or_default());
    SystemTime::UNIX_EPOCH + seconds + rest
}
