//! Reads the folders of past and running runs.

mod events;
mod logs;

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use events::Events;
pub use logs::{Filter, LogReader};
use refit_engine::{Ending, Slice};
use refit_event::conclusion::Conclusion;
use refit_value::source::Diagnostic;
use serde::Serialize;

use super::event::{Line, RecordedEvent, VERSION};
use super::folder::EVENTS;
use super::folder::files::{LOGS, number_of};
use super::state::RUNS;

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error("there are no runs in {}", .0.display())]
    NoRuns(PathBuf),
    #[error("there is no run `{0}`; `refit runs` lists them")]
    NoSuchRun(String),
    #[error("`{name}` is the start of {count} runs; give more of the name")]
    Ambiguous { name: String, count: usize },
    #[error("cannot read {}: {error}", path.display())]
    Unreadable { path: PathBuf, error: io::Error },
    #[error("{}:{line}: not an event: {error}", path.display())]
    Damaged { path: PathBuf, line: usize, error: serde_json::Error },
    #[error("{} has format {version}, and this refit reads up to {VERSION}", path.display())]
    TooNew { path: PathBuf, version: u32 },
    #[error("cannot write the output: {0}")]
    Output(io::Error),
}

impl From<HistoryError> for Diagnostic {
    fn from(error: HistoryError) -> Self {
        Self::invalid(error.to_string())
    }
}

pub(super) fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> HistoryError {
    move |error| HistoryError::Unreadable { path: path.to_owned(), error }
}

pub struct PastRun {
    pub id: String,
    pub path: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    Running,
    Ok,
    Failed,
    Interrupted,
    Held,
}

impl RunState {
    pub fn word(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Ok => "ok",
            Self::Failed => "failed",
            Self::Interrupted => "interrupted",
            Self::Held => "held",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub id: String,
    pub outcome: RunState,
    pub exit_code: Option<u8>,
    pub started: DateTime<Utc>,
    pub elapsed_ms: u64,
    pub playbooks: Vec<String>,
    pub check: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slice: Option<Slice>,
    pub path: String,
}

impl PastRun {
    /// Oldest first.
    pub fn all(state: &Path) -> Result<Vec<Self>, HistoryError> {
        let folder = state.join(RUNS);
        let entries = match fs::read_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(unreadable(&folder))?,
        };
        let mut runs: Vec<_> = entries.flatten().filter_map(|it| Self::at(it.path())).collect();
        runs.sort_by(|left, right| left.id.cmp(&right.id));
        Ok(runs)
    }

    /// `name` is `last`, the start of a run's id, or the path of a run folder.
    pub fn find(state: &Path, name: &str) -> Result<Self, HistoryError> {
        if name == "last" {
            return Self::all(state)?.pop().ok_or_else(|| HistoryError::NoRuns(state.to_owned()));
        }
        if let Some(run) = fs::canonicalize(name).ok().and_then(Self::at) {
            return Ok(run);
        }
        let mut runs = Self::all(state)?;
        runs.retain(|run| run.id.starts_with(name));
        match runs.len() {
            0 | 1 => runs.pop().ok_or_else(|| HistoryError::NoSuchRun(name.to_owned())),
            count => Err(HistoryError::Ambiguous { name: name.to_owned(), count }),
        }
    }

    fn at(path: PathBuf) -> Option<Self> {
        let id = path.file_name()?.to_string_lossy().into_owned();
        path.join(EVENTS).is_file().then_some(Self { id, path })
    }

    pub(crate) fn events(&self) -> Result<Events, HistoryError> {
        Events::open(self.path.join(EVENTS))
    }

    pub fn is_running(&self) -> bool {
        File::open(self.path.join(EVENTS))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// What the run ended with, unless it has been resumed since.
    pub(super) fn conclusion(&self) -> Result<Option<Conclusion>, HistoryError> {
        let (mut events, mut found) = (self.events()?, None);
        while let Some(line) = events.read()? {
            match line.event {
                RecordedEvent::Conclusion(conclusion) => found = Some(conclusion),
                RecordedEvent::RunResumed { .. } => found = None,
                _ => {}
            }
        }
        Ok(found)
    }

    /// Reads only the start and the end of the events.
    pub fn summary(&self) -> Result<Summary, HistoryError> {
        let is_running = self.is_running();
        let mut events = self.events()?;
        let (mut started, mut playbooks, mut check) = (events.modified()?, Vec::new(), false);
        let mut slice = None;
        while let Some(Line { time, event, .. }) = events.read()? {
            started = started.min(time);
            if let RecordedEvent::RunStarted {
                playbooks: names,
                check: is_check,
                slice: share,
                ..
            } = event
            {
                (started, playbooks, check, slice) = (time, names, is_check, share);
                break;
            }
        }
        let ending = events.ending()?;
        let mut since_last_resume = ending
            .iter()
            .rev()
            .take_while(|it| !matches!(it.event, RecordedEvent::RunResumed { .. }));
        let exit_code = since_last_resume.find_map(|line| match line.event {
            RecordedEvent::RunFinished { exit_code } => Some(exit_code),
            _ => None,
        });
        let outcome = match exit_code {
            None if is_running => RunState::Running,
            None => RunState::Interrupted,
            Some(Ending::HELD) => RunState::Held,
            Some(code) if Ending::is_cut_short(code) => RunState::Interrupted,
            Some(0) => RunState::Ok,
            Some(_) => RunState::Failed,
        };
        let ended = match ending.last() {
            _ if outcome == RunState::Running => Utc::now(),
            Some(line) => line.time,
            None => events.modified()?,
        };
        let elapsed_ms = (ended - started).num_milliseconds().try_into().unwrap_or(0);
        let (id, path) = (self.id.clone(), self.path.display().to_string());
        Ok(Summary { id, outcome, exit_code, started, elapsed_ms, playbooks, check, slice, path })
    }

    /// Opens a file that an event names. A run folder may come from anyone, so a name or a link
    /// that leads out of `logs/` is refused.
    pub(super) fn open(&self, name: &str) -> Result<File, HistoryError> {
        let (path, logs) = (self.path.join(name), self.path.join(LOGS));
        let open = |path: &Path| {
            if path.parent() == Some(&logs) && !logs.is_symlink() && !path.is_symlink() {
                File::open(path)
            } else {
                Err(io::Error::other("it is not a file of the run"))
            }
        };
        // Scrubbing may have renamed it since the event was read.
        let renamed = || open(&logs.join(format!("{:05}.log", number_of(name)?))).ok();
        open(&path).or_else(|error| renamed().ok_or(error)).map_err(unreadable(&path))
    }
}
