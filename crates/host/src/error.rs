use std::io;

use super::{ErrorKind, FileError, Route, Shortfall, SshFault};

#[derive(Clone, Debug, thiserror::Error)]
pub enum HostError {
    /// The login failed, or the connection was lost and did not come back. `reason` is what ssh
    /// or a container's client printed.
    #[error("Failed to connect to the host via {via}: {reason}")]
    Unreachable { via: &'static str, cause: SshFault, reason: String },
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
    /// It raised anything but a failure to connect.
    #[error("the connection plugin {name} failed: {reason}")]
    Plugin { name: &'static str, reason: String },
    #[error("the host's answer makes no sense: {reason}")]
    Protocol { reason: String },
    #[error("the task timed out while it waited for the node; what it asked for may still happen")]
    TimedOut,
    /// The user ended the run, and with it the command.
    #[error("the command was interrupted")]
    Interrupted,
    /// Something failed on the jump host, such as reading a file to upload.
    #[error("{reason}")]
    Local { reason: String },
}

impl HostError {
    pub fn is_unreachable(&self) -> bool {
        matches!(self, Self::Unreachable { .. })
    }

    /// Whether the login or `become` was refused for a reason in the user's settings, so that
    /// waiting for the host will not help.
    pub fn is_refusal(&self) -> bool {
        use SshFault::{Denied, HostKey, UnknownName};
        matches!(
            self,
            Self::Become { .. } | Self::Unreachable { cause: Denied | HostKey | UnknownName, .. }
        )
    }

    /// The kind of a [`HostError::File`].
    pub fn kind(&self) -> Option<ErrorKind> {
        match self {
            Self::File(error) => Some(error.kind),
            _ => None,
        }
    }

    /// A connection that failed or ended, classified by what ssh printed.
    pub(super) fn unreachable(printed: String) -> Self {
        Self::Unreachable { via: "ssh", cause: SshFault::from_stderr(&printed), reason: printed }
    }

    /// Names the connection that failed, which the session itself does not know.
    pub(super) fn on(mut self, route: &Route) -> Self {
        if let Self::Unreachable { via, .. } = &mut self {
            *via = route.connection();
        }
        self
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
