//! Runs commands and reads and writes files on a node.
//!
//! [`Host`] is all that a module can do to a node, as one account. The engine describes where a
//! task runs as a [`Target`] (ssh, a [`Container`], a [`Plugin`] or local, and whom to [`Become`]), and
//! [`Connections`] gives it the `Host` for that. A call that fails gives a [`HostError`].
//!
//! `Connections` logs in to each node once, with the system's `ssh`, and keeps one session for each
//! account. Normally the other end of a session is the agent, a small static program that
//! `build.rs` embeds here and `start` uploads. Where the agent cannot run, `shell` serves the same
//! interface through a POSIX shell.
//!
//! File operations are [`Request`]s, and several can share one round trip. A [`Command`] has an id
//! and outlives a dropped connection: running the same id again attaches to it, so that it does not
//! run twice.

mod agent;
mod backend;
mod capacity;
mod connections;
mod contact;
mod container;
mod error;
mod expand;
mod lease;
mod login;
mod machine;
mod node;
pub mod parallel;
mod plugin;
mod process;
mod quote;
mod receipt;
mod reconnect;
mod requests;
mod shell;
mod shield;
mod ssh;
mod start;
mod target;
mod transfer;

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use connections::Connections;
pub use container::{Container, Kubeconfig};
pub use error::HostError;
pub use plugin::{Driver, Executed, Plugin, RelayPipes};
pub use quote::quote;
pub use receipt::Receipt;
pub use refit_agent::protocol::{
    Access, Account, Algorithm, Attributes, Captured, Command, ErrorKind, Exit, Expected,
    FileContent, FileError, FileKind, Group, Inspect, ListedFile, Metadata, NewContent, Part,
    Replacement, Reply, Request, Session, Shortfall, Space, Timestamp, Uname,
};
pub use requests::Answer;
pub use shell::LOCK_SCRIPT;
pub use shield::shielded;
pub use ssh::{SshFault, intercept_main};
pub use target::{Become, BecomeMethod, Route, Secret, Ssh, Target};

use refit_event::Stream;

/// Receives a command's output as it arrives, cut anywhere.
pub type OnOutput<'a> = &'a mut dyn FnMut(Stream, &[u8]);

/// Every call blocks, and logs in if that has not happened yet. Calls from several threads do not wait for each other.
/// `requests.rs` adds a method for each single request.
pub trait Host: Send + Sync {
    /// Known from the handshake, so it costs no round trip.
    fn session(&self) -> Result<Arc<Session>, HostError>;

    /// A program that cannot be started, or a missing `cwd`, is a [`HostError::File`] with that path.
    fn run(&self, command: &Command, output: OnOutput<'_>) -> Result<Exit, HostError>;

    /// Starts a command and leaves it to run. `job` finds it by its id, also in a later run.
    fn start(&self, command: &Command) -> Result<(), HostError>;

    /// Asks about a command without waiting for it. Only a finished one gives its output.
    fn job(&self, id: &str, output: OnOutput<'_>) -> Result<Job, HostError>;

    /// Gives a line to the account's login shell, even on a host where neither the agent nor `/bin/sh` runs.
    fn run_raw(
        &self,
        id: &str,
        line: &str,
        timeout: Option<Duration>,
        output: OnOutput<'_>,
    ) -> Result<Exit, HostError>;

    /// Whether the node keeps a record of what `run_raw` runs, as it does of other commands.
    fn keeps_raw_commands(&self) -> bool;

    /// Lets the node forget a command whose result is safely kept. It travels with later traffic.
    fn acknowledge(&self, id: &str);

    /// For acknowledging a command long after its task.
    fn receipt(&self, id: String) -> Receipt;

    /// Answers the requests in order, in one round trip. After a change fails, the rest are skipped.
    fn batch(&self, requests: Vec<Request>) -> Result<Vec<Answer>, HostError>;

    /// Streams into an empty file that `stage` or `temporary` made, and gives the number of bytes.
    fn upload(&self, path: &str, content: &mut dyn Read) -> Result<u64, HostError>;

    fn download(&self, path: &str, content: &mut dyn Write) -> Result<u64, HostError>;

    /// Opens a TCP connection from the node, which also resolves the name.
    fn connect(
        &self,
        host: &str,
        port: u16,
        timeout: Duration,
    ) -> Result<Box<dyn Socket>, HostError>;

    fn connect_unix(&self, path: &str) -> Result<Box<dyn Socket>, HostError>;

    /// The same session, whose requests are given up soon after `deadline`.
    fn until(&self, deadline: Instant) -> Arc<dyn Host>;

    /// Drops the login, for all of its accounts. The next call logs in again.
    fn reset(&self);
}

#[derive(Clone, Copy, Debug)]
pub enum Job {
    /// Never started, or acknowledged.
    Absent,
    Running,
    Finished(Exit),
}

pub trait Socket: Read + Write + Send + Sync {
    /// A read that waits longer fails with [`io::ErrorKind::TimedOut`].
    fn set_read_timeout(&mut self, timeout: Option<Duration>) -> io::Result<()>;
}
