//! Locks and reads the folder of a run that is to be resumed.

use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::thread;
use std::time::Duration;

use refit_engine::Note;
use refit_value::source::Diagnostic;
use serde::Deserialize;

use super::folder::files::number_of;
use super::folder::{Appender, EVENTS};
use super::history::PastRun;
use super::journal::{JOURNAL, JournalError, JournalFile, Key, StoredRun};
use super::state::appending;

/// `refit runs` and `refit logs` take the lock for a moment, to see whether the run is running.
const LOCK_TRIES: u32 = 20;
const LOCK_PAUSE: Duration = Duration::from_millis(50);

pub struct Reopened {
    pub run: PastRun,
    pub(super) events: Appender,
    pub(super) journal: JournalFile,
    pub(super) secrets: Vec<String>,
    pub(super) seen: EarlierEvents,
}

/// The numbers and names that the run has used so far. The resumed run goes on from them.
#[derive(Default)]
pub(super) struct EarlierEvents {
    has_started: bool,
    tasks: u64,
    pub files: usize,
    /// Of plays and tasks.
    pub names: HashSet<String>,
}

/// The few fields of an event that resuming needs.
#[derive(Deserialize)]
struct PartialEvent {
    event: String,
    task_number: Option<u64>,
    play: Option<String>,
    task: Option<String>,
    #[serde(alias = "path")]
    log: Option<String>,
}

impl Reopened {
    /// Opens `events.jsonl` and takes its lock, which marks the run as running.
    pub fn lock(run: &PastRun) -> Result<File, Diagnostic> {
        let path = run.path.join(EVENTS);
        let events = appending().read(true).open(&path).map_err(|error| refusal(run, error))?;
        for _ in 0..LOCK_TRIES {
            match events.try_lock() {
                Err(TryLockError::WouldBlock) => thread::sleep(LOCK_PAUSE),
                // A file system without locks loses only this check.
                Ok(()) | Err(TryLockError::Error(_)) => return Ok(events),
            }
        }
        Err(refusal(run, "it is still running")
            .help(format!("follow it with `refit logs -f {}`", run.id)))
    }

    /// Reads the journal and the events. `events` comes from [`Self::lock`].
    pub fn read(
        run: PastRun,
        events: File,
        state: &Path,
    ) -> Result<(Self, StoredRun, Vec<Note>), Diagnostic> {
        let path = run.path.join(JOURNAL);
        let keys = Key::all_known(state).map_err(|error| refusal(&run, error))?;
        let opened = if path.exists() {
            JournalFile::reopen(&path, &keys)
        } else {
            Err(JournalError::Empty)
        };
        let (journal, contents) = opened.map_err(|error| refusal(&run, error))?;
        let stored = contents.run.ok_or_else(|| refusal(&run, JournalError::Empty))?;
        let (events, seen) = read_and_repair(events).map_err(|error| refusal(&run, error))?;
        let reopened = Self { run, events, journal, secrets: contents.secrets, seen };
        Ok((reopened, stored, contents.notes))
    }

    /// A power cut may have lost events, the first one included.
    pub fn has_started(&self) -> bool {
        self.seen.has_started
    }

    pub fn last_task_number(&self) -> u64 {
        self.seen.tasks
    }
}

/// Reads the events, and cuts off a half-written last line or the zeros that a power cut leaves.
fn read_and_repair(file: File) -> io::Result<(Appender, EarlierEvents)> {
    let (mut reader, mut line) = (BufReader::new(&file), Vec::new());
    let (mut seen, mut length) = (EarlierEvents::default(), 0);
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") && !line.contains(&0) {
        if let Ok(PartialEvent { event, task_number, play, task, log }) =
            serde_json::from_slice(&line)
        {
            seen.names.extend(play.into_iter().chain(task));
            seen.has_started |= event == "run_started";
            seen.tasks = seen.tasks.max(task_number.unwrap_or(0));
            seen.files = seen.files.max(log.as_deref().and_then(number_of).unwrap_or(0));
        }
        length += line.len() as u64;
        line.clear();
    }
    if !line.is_empty() {
        file.set_len(length)?;
    }
    Ok((Appender { file, length }, seen))
}

fn refusal(run: &PastRun, reason: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::invalid(format!("cannot resume run {}: {reason}", run.id))
}
