//! The jump host's side of the agent's protocol.

mod link;
mod tunnel;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use std::{io, mem};

use parking_lot::Mutex;
use refit_agent::protocol::frame::{self, FROM_AGENT_LIMIT};
use refit_agent::protocol::{self, Address, Attach, FromAgent, KnownParts, Outcome, ToAgent};

use self::link::{Channel, Link};
use self::tunnel::Tunnel;
use super::backend::{Backend, Fault, Follower};
use super::contact::Contact;
use super::start::Dialogue;
use super::{Answer, HostError, Request, Session, Socket};
use refit_event::Stream;

/// How much is consumed before the agent is told, which lets it send more.
const CONFIRM_EVERY: u64 = protocol::WINDOW / 4;
const TICK: Duration = Duration::from_millis(200);
/// How long after a command's deadline the agent may stay silent.
const OVERDUE: Duration = Duration::from_mins(1);

pub struct Agent {
    link: Arc<Link>,
    session: Arc<Session>,
    parts: Mutex<KnownParts>,
}

impl Agent {
    /// `patience` is how long the agent may miss its heartbeat.
    pub fn greet(
        Dialogue { mut transport, container_start, .. }: Dialogue,
        patience: Duration,
        contact: &Arc<Contact>,
    ) -> Result<Self, HostError> {
        let mut session: Session =
            match frame::read(&mut transport.output, FROM_AGENT_LIMIT).map(|frame| frame.message) {
                Ok(FromAgent::Hello(session)) => *session,
                Ok(_) => return Err(unexpected()),
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    return Err(HostError::protocol(error.to_string()));
                }
                Err(error) => {
                    let printed = transport.output.get_mut().last_words();
                    return Err(HostError::unreachable(format!("{error} {printed}")));
                }
            };
        transport.output.get_mut().settle();
        transport.output.get_mut().longest_silence = Some(patience.max(protocol::HEARTBEAT * 3));
        transport.output.get_mut().contact = Some(Arc::clone(contact));
        session.boot_id += &container_start;
        Ok(Self { link: Link::start(transport)?, session: session.into(), parts: Mutex::default() })
    }

    fn open_run(&self, mut attach: Attach) -> Result<Channel, Fault> {
        let Some(command) = attach.command.as_mut().filter(|it| !it.preamble.is_empty()) else {
            return self.link.open(&ToAgent::Run(attach));
        };
        // Locked until it is sent, so that no command overtakes the parts that it leaves out.
        let mut parts = self.parts.lock();
        let short = parts.shorten(&command.preamble);
        let mut whole = mem::replace(&mut command.preamble, short);
        let channel = self.link.open(&ToAgent::Run(attach))?;
        parts.complete(&mut whole);
        Ok(channel)
    }
}

fn unexpected() -> HostError {
    HostError::protocol("a message out of turn")
}

impl Backend for Agent {
    fn session(&self) -> &Arc<Session> {
        &self.session
    }

    fn is_alive(&self) -> bool {
        self.link.is_alive()
    }

    fn attach(&self, attach: Attach, follower: &mut Follower<'_>) -> Result<Outcome, Fault> {
        let longest_silence =
            attach.command.as_ref().and_then(|command| command.timeout?.checked_add(OVERDUE));
        let (mut confirmed, mut heard, mut asked_to_end) =
            (attach.offset, Instant::now(), None::<Instant>);
        let channel = self.open_run(attach)?;
        loop {
            // Repeated, because the agent drops what comes before it has found the command.
            if asked_to_end.is_none_or(|when| when.elapsed() > TICK) && (follower.wants_end)() {
                channel.send(&ToAgent::Terminate)?;
                asked_to_end = Some(Instant::now());
            }
            match channel.receive(TICK)? {
                Some(FromAgent::Output(protocol::Stream::Stdout, bytes)) => {
                    follower.deliver(Stream::Stdout, &bytes);
                }
                Some(FromAgent::Output(protocol::Stream::Stderr, bytes)) => {
                    follower.deliver(Stream::Stderr, &bytes);
                }
                Some(FromAgent::Gap(size)) => follower.miss(size),
                Some(FromAgent::Ended(outcome)) => return Ok(outcome),
                Some(_) => return Err(unexpected().into()),
                None if longest_silence.is_some_and(|longest| heard.elapsed() > longest) => {
                    let reason =
                        "the agent has said nothing, although the command's deadline is long past"
                            .into();
                    return Err(HostError::UnknownOutcome { reason }.into());
                }
                None => continue,
            }
            heard = Instant::now();
            if follower.offset() - confirmed >= CONFIRM_EVERY {
                confirmed = follower.offset();
                channel.send(&ToAgent::Confirm(confirmed))?;
            }
        }
    }

    fn batch(&self, requests: &[Request], patience: Duration) -> Result<Vec<Answer>, Fault> {
        let channel = self.link.open(&ToAgent::Batch(requests.to_vec()))?;
        match channel.receive(patience)? {
            None => Err(HostError::TimedOut.into()),
            Some(FromAgent::Replies(replies)) => Ok(replies.into_iter().map(Answer).collect()),
            _ => Err(unexpected().into()),
        }
    }

    fn connect(&self, address: &Address) -> Result<Box<dyn Socket>, Fault> {
        let channel = self.link.open(&ToAgent::Connect(address.clone()))?;
        match channel.receive(Duration::MAX)? {
            Some(FromAgent::Connected) => Ok(Box::new(Tunnel::new(channel))),
            Some(FromAgent::Closed(Some(error))) => Err(error.into()),
            _ => Err(unexpected().into()),
        }
    }

    fn acknowledge(&self, ids: Vec<String>) {
        self.link.acknowledge(ids);
    }

    fn have_login_files_changed(&self, asks: bool) -> bool {
        let has_changed = || self.link.have_login_files_changed.load(Ordering::Relaxed);
        has_changed() || (asks && (self.batch(&[], Duration::MAX).is_err() || has_changed()))
    }

    fn hang_up(&self) {
        self.link.hang_up();
    }

    fn await_exit(&self, deadline: Instant) {
        self.link.await_silence(deadline);
    }

    fn has_ended(&self) -> bool {
        self.link.process.wait_until(Instant::now()).is_some()
    }

    fn end(&self, deadline: Instant) {
        self.link.process.wait_until(deadline);
        self.link.process.end();
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        self.hang_up();
        self.link.process.end();
    }
}
