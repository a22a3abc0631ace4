use std::io;

use super::{ErrorKind, FileError, Shortfall};

#[derive(Clone, Debug, thiserror::Error)]
pub enum HostError {
    /// The login failed or was lost for good. The reason is ssh's own.
    #[error("Failed to connect to the host via ssh: {reason}")]
    Unreachable { reason: String },
    #[error("cannot become {user}: {reason}")]
    Become { user: String, reason: String },
    #[error(transparent)]
    File(#[from] FileError),
    /// The work may have been done, so it is not tried again.
    #[error("the outcome is unknown: {reason}")]
    UnknownOutcome { reason: String },
    #[error("the command's output is not whole: {0}")]
    PartialOutput(Shortfall),
    #[error("the login succeeded, but no shell can be used: {reason}")]
    NoShell { reason: String },
    #[error("the host's answer makes no sense: {reason}")]
    Protocol { reason: String },
    #[error("the task timed out while it waited for the node; what it asked for may still happen")]
    TimedOut,
    /// The user ended the run, and with it the command.
    #[error("the command was interrupted")]
    Interrupted,
    /// The jump host's side of a transfer failed.
    #[error("{reason}")]
    Local { reason: String },
}

impl HostError {
    pub fn is_unreachable(&self) -> bool {
        matches!(self, Self::Unreachable { .. })
    }

    /// The kind of a [`HostError::File`].
    pub fn kind(&self) -> Option<ErrorKind> {
        match self {
            Self::File(error) => Some(error.kind),
            _ => None,
        }
    }

    pub(super) fn protocol(reason: impl Into<String>) -> Self {
        Self::Protocol { reason: reason.into() }
    }
}

impl From<io::Error> for HostError {
    fn from(error: io::Error) -> Self {
        Self::Local { reason: error.to_string() }
    }
}
