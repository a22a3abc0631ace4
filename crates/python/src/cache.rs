//! Keeps Ansible's answers from run to run, since starting it takes longer than many a play.
//!
//! An entry is a line of [`Stamps`] for the paths that the answer came from, and then the answer.
//! One that is out of date or cannot be read is only a miss.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use refit_config::AtomicFile;

const MOST_ENTRIES: usize = 128;
/// The kernel stamps files from a clock that is up to a tick behind.
const TICK: Duration = Duration::from_millis(50);

/// When a path last changed, in seconds and nanoseconds, and its inode and size.
type Stamp = (i64, i64, u64, u64);
type Stamps = Vec<(PathBuf, Option<Stamp>)>;

pub struct Cache {
    folder: PathBuf,
    /// What changed in or after this second may have changed since Ansible read it.
    opened: i64,
}

impl Cache {
    pub fn open() -> Option<Self> {
        let opened = SystemTime::now().duration_since(UNIX_EPOCH + TICK).ok()?.as_secs();
        let folder = refit_config::cache_folder()?.join("modules");
        Some(Self { folder, opened: opened.cast_signed() })
    }

    pub fn get(&self, key: u64) -> Option<Vec<u8>> {
        let (mut file, mut entry) = (File::open(self.path(key)).ok()?, Vec::new());
        // It holds code for the nodes, and sudo may have kept another account's home.
        if file.metadata().ok()?.uid() != rustix::process::geteuid().as_raw() {
            return None;
        }
        file.read_to_end(&mut entry).ok()?;
        let answer = entry.split_off(entry.iter().position(|byte| *byte == b'\n')?);
        let stamps: Stamps = serde_json::from_slice(&entry).ok()?;
        stamps.iter().all(|(path, then)| stamp(path) == *then).then_some(answer)
    }

    pub fn put(&self, key: u64, sources: Vec<PathBuf>, answer: &[u8]) -> io::Result<()> {
        let stamps: Stamps = sources.into_iter().map(|path| (path.clone(), stamp(&path))).collect();
        if stamps.iter().filter_map(|(_, it)| *it).any(|(changed, ..)| changed >= self.opened) {
            return Ok(());
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let entry = [&serde_json::to_vec(&stamps)?, &b"\n"[..], answer].concat();
        AtomicFile::with_content(&self.path(key), 0o600, &entry)?.commit_unsynced()?;
        self.remove_oldest()
    }

    fn remove_oldest(&self) -> io::Result<()> {
        let mut entries: Vec<_> = self.folder.read_dir()?.flatten().map(|it| it.path()).collect();
        entries.sort_by_cached_key(|path| stamp(path));
        entries.iter().rev().skip(MOST_ENTRIES).try_for_each(fs::remove_file)
    }

    fn path(&self, key: u64) -> PathBuf {
        self.folder.join(format!("{key:016x}"))
    }
}

fn stamp(path: &Path) -> Option<Stamp> {
    fs::metadata(path).ok().map(|it| (it.ctime(), it.ctime_nsec(), it.ino(), it.size()))
}
