//! How an agent reaches an older one that still holds a command. They meet on an abstract socket, which leaves no
//! file behind, and each checks that the other has its account.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufReader, Write};
use std::net::Shutdown;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::Arc;
use std::thread;

use refit_agent::protocol::frame::{self, FROM_AGENT_LIMIT, TO_AGENT_LIMIT};
use refit_agent::protocol::{Attach, FromAgent, HEARTBEAT, Outcome, ToAgent, VERSION};

use super::Jobs;
use crate::connection::{Channel, Connection};

/// An older agent that misses this many is given up, so it allows for a node that is swapping.
const MISSED_BEATS: u32 = 12;

pub fn listen() -> io::Result<(String, UnixListener)> {
    let name = format!("{}{:016x}", prefix(), RandomState::new().hash_one(0));
    let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
    Ok((name, listener))
}

fn prefix() -> String {
    format!("refit-agent-{VERSION}-")
}

pub fn accept(listener: &UnixListener, jobs: &Arc<Jobs>) {
    for stream in listener.incoming().flatten().filter(has_our_account) {
        let jobs = Arc::clone(jobs);
        let _ = thread::Builder::new().spawn(move || {
            if let Ok(output) = stream.try_clone() {
                Connection::new(output, &jobs).serve(stream);
            }
        });
    }
}

fn has_our_account(stream: &UnixStream) -> bool {
    rustix::net::sockopt::socket_peercred(stream)
        .is_ok_and(|peer| peer.uid == rustix::process::geteuid())
}

fn connect(owner: &str) -> io::Result<UnixStream> {
    let stream = UnixStream::connect_addr(&SocketAddr::from_abstract_name(owner)?)?;
    let usable = owner.starts_with(&prefix()) && has_our_account(&stream);
    usable.then_some(stream).ok_or(io::ErrorKind::PermissionDenied.into())
}

pub fn is_alive(owner: &str) -> bool {
    connect(owner).is_ok()
}

/// Passes a channel's messages both ways, and keeps `attach.offset` at what has been passed on.
pub fn follow(owner: &str, channel: &Channel, attach: &mut Attach) -> io::Result<Outcome> {
    let stream = connect(owner)?;
    stream.set_read_timeout(Some(HEARTBEAT * MISSED_BEATS))?;
    let writer = stream.try_clone()?;
    let forward = move |message: ToAgent| match message {
        ToAgent::Close => writer.shutdown(Shutdown::Both),
        message => (&writer).write_all(&frame::encode(1, &message, TO_AGENT_LIMIT)?),
    };
    forward(ToAgent::Run(attach.clone()))?;
    channel.listen(move |message| drop(forward(message)));
    let mut reader = BufReader::new(stream);
    loop {
        let message = frame::read(&mut reader, FROM_AGENT_LIMIT)?.message;
        match &message {
            FromAgent::Ended(outcome) => return Ok(outcome.clone()),
            FromAgent::Output(_, data) => attach.offset += data.len() as u64,
            FromAgent::Alive | FromAgent::LoginFilesChanged => continue,
            FromAgent::Gap(size) => attach.offset += size,
            _ => {}
        }
        channel.send(&message)?;
    }
}
