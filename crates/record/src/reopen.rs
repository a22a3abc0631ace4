//! Takes up the folder of a run that is to be resumed.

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
use super::journal::{Invocation, JOURNAL, JournalError, JournalFile, Key};
use super::state::appending;

/// Whoever only asks whether the run is running holds the lock for a moment.
const LOCK_TRIES: u32 = 20;
const LOCK_PAUSE: Duration = Duration::from_millis(50);

pub struct Reopened {
    pub run: PastRun,
    pub(super) events: Appender,
    pub(super) journal: JournalFile,
    pub(super) secrets: Vec<String>,
    pub(super) seen: Seen,
}

/// What the events so far have used up.
#[derive(Default)]
pub(super) struct Seen {
    has_started: bool,
    tasks: u64,
    pub files: usize,
    /// Of plays and tasks.
    pub names: HashSet<String>,
}

#[derive(Deserialize)]
struct Glimpse {
    event: String,
    task_number: Option<u64>,
    play: Option<String>,
    task: Option<String>,
    #[serde(alias = "path")]
    log: Option<String>,
}

impl Reopened {
    /// Gives the events, locked as a running run has them.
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

    pub fn read(
        run: PastRun,
        events: File,
        state: &Path,
    ) -> Result<(Self, Invocation, Vec<Note>), Diagnostic> {
        let path = run.path.join(JOURNAL);
        let keys = Key::all_known(state).map_err(|error| refusal(&run, error))?;
        let opened = if path.exists() {
            JournalFile::reopen(&path, &keys)
        } else {
            Err(JournalError::Unbegun)
        };
        let (journal, contents) = opened.map_err(|error| refusal(&run, error))?;
        let invocation = contents.invocation.ok_or_else(|| refusal(&run, JournalError::Unbegun))?;
        let (events, seen) = mend(events).map_err(|error| refusal(&run, error))?;
        let reopened = Self { run, events, journal, secrets: contents.secrets, seen };
        Ok((reopened, invocation, contents.notes))
    }

    /// A power cut may have lost events, the first one included.
    pub fn has_started(&self) -> bool {
        self.seen.has_started
    }

    pub fn last_task_number(&self) -> u64 {
        self.seen.tasks
    }
}

/// Cuts off a last line that is torn, and the zeros that a power cut leaves.
fn mend(file: File) -> io::Result<(Appender, Seen)> {
    let (mut reader, mut line) = (BufReader::new(&file), Vec::new());
    let (mut seen, mut length) = (Seen::default(), 0);
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") && !line.contains(&0) {
        if let Ok(Glimpse { event, task_number, play, task, log }) = serde_json::from_slice(&line) {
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
