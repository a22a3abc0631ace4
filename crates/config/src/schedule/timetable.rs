//! What one run may still start.

use std::fmt;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use chrono::Utc;

use super::Window;

#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    since: Instant,
    after: Duration,
}

impl Deadline {
    pub fn from_now(after: Duration) -> Self {
        Self { since: Instant::now(), after }
    }
}

/// Why the rest of a run is left for later.
#[derive(Clone, Debug)]
pub enum Postponement {
    Window(Window),
    Deadline(Duration),
    /// A module waits for a person's approval. The text says for which, and how to give it.
    Gate(String),
}

/// The limits that the engine and the modules of a run share.
#[derive(Default)]
pub struct Timetable {
    stopped: OnceLock<Postponement>,
}

impl Timetable {
    /// From now on, no task starts.
    pub fn stop(&self, reason: Postponement) {
        self.stopped.get_or_init(|| reason);
    }

    pub fn stopped(&self) -> Option<&Postponement> {
        self.stopped.get()
    }

    /// Stops the run if a batch may not start now.
    pub fn check(&self, window: Option<&Window>, deadline: Option<Deadline>) {
        if let Some(closed) = window.filter(|it| !it.contains(Utc::now())) {
            self.stop(Postponement::Window(closed.clone()));
        }
        if let Some(passed) = deadline.filter(|it| it.since.elapsed() >= it.after) {
            self.stop(Postponement::Deadline(passed.after));
        }
    }
}

impl fmt::Display for Postponement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Window(window) => {
                write!(f, "outside the window {window}")?;
                let next = window.next_opening(Utc::now()).map(|moment| window.show(moment));
                next.map_or(Ok(()), |next| write!(f, ", which next opens on {next}"))
            }
            Self::Deadline(after) => {
                write!(f, "the deadline of {} has passed", humantime::format_duration(*after))
            }
            Self::Gate(reason) => f.write_str(reason),
        }
    }
}
