//! The engine's memory of what ran, in clear, so that an interrupted run can go on.

use std::io;

use crate::value::Map;

/// Every module result passes through here before the engine acts on it.
///
/// A step's key names its play, task, host, item and attempt, and is the same each time that the
/// same playbook takes the same path.
pub trait Journal: Send + Sync {
    /// What an earlier life of this run knew about the step.
    fn recall(&self, key: &str) -> Recalled;

    /// Notes that the step is about to change its host. Returns once a `kill -9` cannot lose the note.
    fn note_change(&self, key: &str) -> io::Result<()>;

    /// Keeps the step's result. Returns once a `kill -9` cannot lose it.
    fn record(&self, key: &str, result: &Map) -> io::Result<()>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Recalled {
    Nothing,
    /// The step began to change its host, so it counts as changed even if nothing is left to do.
    ChangeBegun,
    Finished(Map),
}
