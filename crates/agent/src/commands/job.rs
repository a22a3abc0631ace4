//! One command: its output so far, how it ended, and who follows it.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use refit_agent::protocol::{Attach, Outcome, Stream, ToAgent, WINDOW};

use super::output::Output;
use super::process::Observer;
use crate::connection::Channel;
use crate::sync::Watched;

/// How long a command with a full buffer is held up for a follower that went away, before old output is dropped.
const RETURN_PATIENCE: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Job(Watched<State>);

#[derive(Default)]
struct State {
    output: Output,
    outcome: Option<Outcome>,
    /// Counts the followers. Only the latest is served.
    turn: u64,
    follower: Follower,
    confirmed: u64,
    terminate: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Follower {
    #[default]
    None,
    Present,
    Left(Instant),
}

impl State {
    /// The offset from which output must be kept.
    fn needed(&self) -> u64 {
        match self.follower {
            Follower::Present => self.confirmed,
            Follower::Left(when) if when.elapsed() < RETURN_PATIENCE => self.confirmed,
            _ => u64::MAX,
        }
    }
}

impl Job {
    pub fn new(awaited: bool) -> Self {
        let follower = if awaited { Follower::Present } else { Follower::None };
        Self(Watched::new(State { follower, ..State::default() }))
    }

    pub fn finish(&self, outcome: Outcome) {
        self.0.update(|state| state.outcome = Some(outcome));
    }

    /// Finished, with nobody there to take the result.
    pub fn is_uncollected(&self, any_peer: bool) -> bool {
        let state = self.0.lock();
        state.outcome.is_some() && !(any_peer && state.follower == Follower::Present)
    }

    pub fn encode(&self) -> io::Result<Vec<u8>> {
        let state = self.0.lock();
        postcard::to_stdvec(&(&state.outcome, &state.output)).map_err(io::Error::other)
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (outcome, output): (Option<Outcome>, Output) = postcard::from_bytes(bytes).ok()?;
        Some(Self(Watched::new(State { outcome: Some(outcome?), output, ..State::default() })))
    }

    /// Sends the output from the given offset on, until the command has ended or the peer is gone.
    pub fn follow(self: Arc<Self>, channel: &Channel, attach: &Attach) -> Outcome {
        if !attach.wait && self.0.lock().outcome.is_none() {
            return Outcome::Running;
        }
        let turn = self.0.update(|state| {
            (state.follower, state.confirmed) = (Follower::Present, attach.offset);
            state.turn += 1;
            state.turn
        });
        let job = Arc::clone(&self);
        channel.listen(move |message| job.hear(turn, &message));
        let mut sent = attach.offset;
        loop {
            let state = self.0.wait_until(|state| {
                let unsent = sent < state.output.end();
                state.turn != turn
                    || if unsent {
                        sent.saturating_sub(state.confirmed) < WINDOW
                    } else {
                        state.outcome.is_some()
                    }
            });
            if state.turn != turn {
                return Outcome::TakenOver;
            }
            let Some((message, next)) = state.output.after(sent) else {
                return state.outcome.clone().unwrap_or(Outcome::Unknown);
            };
            drop(state);
            sent = next;
            if channel.send(&message).is_err() {
                self.hear(turn, &ToAgent::Close);
            }
        }
    }

    fn hear(&self, turn: u64, message: &ToAgent) {
        self.0.update(|state| match message {
            _ if state.turn != turn => {}
            ToAgent::Confirm(offset) => state.confirmed = *offset,
            ToAgent::Terminate => state.terminate = true,
            _ => {
                state.follower = Follower::Left(Instant::now());
                state.turn += 1;
            }
        });
    }
}

impl Observer for &Job {
    fn output(&mut self, stream: Stream, data: &[u8]) {
        self.0.update(|state| {
            state.output.push(stream, data);
            state.output.trim(state.needed());
        });
    }

    fn wait_for_room(&mut self, patience: Duration) -> bool {
        let has_room = |state: &State| state.output.has_room(state.needed());
        has_room(&self.0.wait_briefly(patience, has_room))
    }

    fn wants_end(&self) -> bool {
        self.0.lock().terminate
    }
}
