//! The messages. refit opens a numbered channel with `Run`, `Batch` or `Connect`; the rest belong to an open one.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Command, Exit, FileError, Reply, Request, Session, Shortfall};

/// Changes with any type of the protocol.
pub const VERSION: u32 = 4;

/// The bytes that either side may send on a channel beyond those confirmed.
pub const WINDOW: u64 = 4 << 20;

/// The time between TERM and KILL.
pub const GRACE: Duration = Duration::from_secs(3);

/// The time between an agent's signs of life. ssh's own say nothing of the process behind sshd.
pub const HEARTBEAT: Duration = Duration::from_secs(5);

#[derive(Debug, Serialize, Deserialize)]
pub enum ToAgent {
    /// Answered by `Output` and `Gap`, then `Ended`.
    Run(Attach),
    /// Answered by `Replies`.
    Batch(Vec<Request>),
    /// Answered by `Connected`, then `Data` and `Confirm`, then `Closed`.
    Connect(Address),
    Data(#[serde(with = "serde_bytes")] Vec<u8>),
    /// Everything before this offset has been consumed.
    Confirm(u64),
    Terminate,
    Close,
    /// Ids of commands to forget. It needs no channel.
    Acknowledge(Vec<String>),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromAgent {
    Hello(Box<Session>),
    Output(Stream, #[serde(with = "serde_bytes")] Vec<u8>),
    /// So many bytes of output are no longer kept.
    Gap(u64),
    Ended(Outcome),
    Replies(Vec<Result<Reply, FileError>>),
    Connected,
    Data(#[serde(with = "serde_bytes")] Vec<u8>),
    Confirm(u64),
    Closed(Option<FileError>),
    /// Sent every [`HEARTBEAT`], on no channel.
    Alive,
    /// One of the [`LOGIN_FILES`](super::LOGIN_FILES) has changed since the agent started. Sent on no channel: with
    /// the heartbeat, and before the answer to a command, a change or an empty batch.
    LoginFilesChanged,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attach {
    pub id: String,
    /// What to start if the id is unknown.
    pub command: Option<Command>,
    /// The bytes of output, of both streams together, that refit already has.
    pub offset: u64,
    /// Follow a command that is still running.
    pub wait: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    Exited(Exit),
    NotStarted(FileError),
    /// Only without `wait`.
    Running,
    /// Only without `command`.
    Absent,
    /// It was started, and whatever watched it is gone.
    Unknown,
    /// Another connection follows it now.
    TakenOver,
    /// As `Exited`, with only a part of the output.
    Partial(Exit, Shortfall),
}

impl Outcome {
    pub fn of(exit: Exit) -> Self {
        exit.shortfall.map_or(Self::Exited(exit), |shortfall| Self::Partial(exit, shortfall))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Address {
    Tcp { host: String, port: u16, timeout: Duration },
    Unix { path: String },
}
