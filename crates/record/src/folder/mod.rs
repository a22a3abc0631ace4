//! Writes the folder of a run.

pub mod files;
pub mod log;
mod scrub;
mod worker;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use files::{Files, Kind, LOGS};
use parking_lot::Mutex;
use worker::ThrottledWorker;

use super::event::Line;
use super::faults::Faults;
use super::mask::Secrets;
use super::state::{create_private_file, create_private_folders};

pub const EVENTS: &str = "events.jsonl";

/// A file outside the folder that the run appends to, and its length before that.
pub type Transcript = (PathBuf, u64);

pub struct Folder {
    pub path: PathBuf,
    pub files: Arc<Files>,
    pub scrubber: ThrottledWorker,
    events: Mutex<Appender>,
    events_path: PathBuf,
    faults: Arc<Faults>,
}

impl Folder {
    /// The events and the files of a new folder.
    pub fn create(path: &Path) -> io::Result<(Appender, Files)> {
        create_private_folders(&path.join(LOGS))?;
        let events = create_private_file(&path.join(EVENTS))?;
        // The kernel drops the lock when the process ends, so readers can tell a running run from
        // an interrupted one. On a file system without locks they cannot, which is no reason to stop.
        _ = events.lock();
        Ok((Appender { file: events, length: 0 }, Files::new(path)))
    }

    pub fn start(
        path: &Path,
        (events, files): (Appender, Files),
        transcript: Option<Transcript>,
        secrets: Arc<Secrets>,
        faults: Arc<Faults>,
    ) -> io::Result<Self> {
        let (events_path, files) = (path.join(EVENTS), Arc::new(files));
        let scrubber = Scrubber {
            events: events_path.clone(),
            files: Arc::clone(&files),
            transcript,
            secrets,
            faults: Arc::clone(&faults),
        };
        Ok(Self {
            path: path.to_owned(),
            files,
            scrubber: ThrottledWorker::spawn("scrubber", move || scrubber.scrub())?,
            events: Mutex::new(events),
            events_path,
            faults,
        })
    }

    pub fn append(&self, line: &Line) {
        let written = serde_json::to_vec(line).map_err(io::Error::from).and_then(|mut text| {
            text.push(b'\n');
            self.events.lock().append(&text)
        });
        self.faults.check(&self.events_path, written);
    }
}

/// Appends a record whole or not at all, so that a disk that was full leaves no torn one.
pub struct Appender {
    pub file: File,
    pub length: u64,
}

impl Appender {
    pub fn append(&mut self, record: &[u8]) -> io::Result<()> {
        self.file.write_all(record).inspect_err(|_| _ = self.file.set_len(self.length))?;
        self.length += record.len() as u64;
        Ok(())
    }
}

struct Scrubber {
    events: PathBuf,
    files: Arc<Files>,
    transcript: Option<Transcript>,
    secrets: Arc<Secrets>,
    faults: Arc<Faults>,
}

impl Scrubber {
    fn scrub(&self) {
        // With writers paused, none can note a file's old name after the events are scrubbed.
        let paused = self.secrets.pause();
        let renamed = self.faults.check(&self.events, self.files.rename_revealing(&paused));
        let masker = paused.clone();
        drop(paused);

        let renamed = renamed.unwrap_or(true);
        self.faults.check(&self.events, scrub::events(&self.events, &self.files, renamed, &masker));
        for (kind, path) in self.files.list() {
            let scrubbed = match kind {
                Kind::Log => scrub::log(&path, &masker),
                Kind::Attachment => scrub::attachment(&path, &masker),
            };
            self.faults.check(&path, scrubbed);
        }
        if let Some((path, start)) = &self.transcript {
            self.faults.check(path, scrub::transcript(path, *start, &masker));
        }
    }
}
