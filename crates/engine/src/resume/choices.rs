//! The flags of `refit resume` that answer what refit cannot decide by itself.

#[derive(Clone, Debug, Default)]
pub struct Choices {
    /// `--assume`, each for one host or for all.
    pub assumptions: Vec<(Option<String>, Assumption)>,
    pub edited: Option<Edited>,
    pub blocks: Option<Blocks>,
}

impl Choices {
    /// The last answer for this host, or else the last one for all hosts.
    pub(super) fn assumption_for(&self, host: &str) -> Option<Assumption> {
        let find = |wanted| self.assumptions.iter().rfind(|(whom, _)| whom.as_deref() == wanted);
        find(Some(host)).or_else(|| find(None)).map(|(_, assumption)| *assumption)
    }
}

/// Whether a command ran or an edit was made, when the node cannot tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assumption {
    Ran,
    NotRun,
}

/// What becomes of a finished task that has been edited since.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Edited {
    /// It stays finished
    Keep,
    /// It runs again
    Redo,
}

/// What becomes of a block whose `rescue` or `always` ran before its host failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Blocks {
    /// It starts again, and its commands are repeated
    Restart,
    /// It goes on from the task that failed
    Continue,
}
