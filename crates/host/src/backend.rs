//! What the agent and the shell fallback have in common: one session, which is never reopened.

use std::sync::Arc;
use std::time::{Duration, Instant};

use refit_agent::protocol::{Address, Attach, Outcome};

use super::{Answer, HostError, OnOutput, Request, Session, Socket};
use refit_event::Stream;

#[derive(Clone, Debug)]
pub enum Fault {
    /// The session ended, for this reason. A new one may work.
    Lost(String),
    Failed(HostError),
}

impl<E: Into<HostError>> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

pub trait Backend: Send + Sync {
    fn session(&self) -> &Arc<Session>;

    fn is_alive(&self) -> bool;

    fn attach(&self, attach: Attach, follower: &mut Follower<'_>) -> Result<Outcome, Fault>;

    /// Only the agent can give up after `patience`: a shell answers in turn.
    fn batch(&self, requests: &[Request], patience: Duration) -> Result<Vec<Answer>, Fault>;

    fn connect(&self, address: &Address) -> Result<Box<dyn Socket>, Fault>;

    /// Takes effect before the next request, or at `hang_up`.
    fn acknowledge(&self, ids: Vec<String>);

    /// Whether the files that sudo reads have changed since the session began. It knows what its own requests did,
    /// and `asks` the node if something else may have changed them. A session that was lost counts as changed.
    fn have_login_files_changed(&self, asks: bool) -> bool;

    /// Tells the node that no more is coming.
    fn hang_up(&self);

    /// After `hang_up`, waits until `deadline` at most for the session's processes on the node to exit.
    fn await_exit(&self, deadline: Instant);

    /// Whether the process that carried the session has exited. A control master outlives its own session.
    fn has_ended(&self) -> bool;

    /// Waits until `deadline` at most for the node to end the session, then ends it from this side.
    fn end(&self, deadline: Instant);
}

/// Takes a command's output, across sessions.
pub struct Follower<'a> {
    output: OnOutput<'a>,
    /// The bytes so far of stdout and of stderr.
    pub received: [u64; 2],
    pub missed: u64,
    pub wants_end: &'a dyn Fn() -> bool,
}

impl<'a> Follower<'a> {
    pub fn new(output: OnOutput<'a>, wants_end: &'a dyn Fn() -> bool) -> Self {
        Self { output, received: [0; 2], missed: 0, wants_end }
    }

    pub fn offset(&self) -> u64 {
        self.missed.saturating_add(self.received.iter().sum())
    }

    pub fn deliver(&mut self, stream: Stream, bytes: &[u8]) {
        self.received[usize::from(stream == Stream::Stderr)] += bytes.len() as u64;
        (self.output)(stream, bytes);
    }

    pub fn miss(&mut self, size: u64) {
        self.missed = self.missed.saturating_add(size);
        let notice = format!("[refit: the node no longer holds {size} bytes of earlier output]\n");
        (self.output)(Stream::Stderr, notice.as_bytes());
    }
}
