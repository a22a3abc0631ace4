//! The Python process that imports Ansible once, and forks the workers.

use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use refit_value::{Map, Value, map};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

use super::worker::Worker;
use super::{Error, wire};

macro_rules! bridge {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("bridge/refit_", $name, ".py")))),*]
    };
}

/// The files `bridge/refit_NAME.py`. Each is imported when it is first needed.
const BRIDGE: &[(&str, &str)] = bridge! {
    "actions",
    "cache",
    "callback_objects",
    "callback_plugins",
    "callbacks",
    "channel",
    "connection",
    "connection_plugins",
    "defaults",
    "doc",
    "errors",
    "inventory",
    "modules",
    "packing",
    "parameters",
    "parent",
    "plugins",
    "relay",
    "task",
    "variables",
    "vars",
    "versions",
    "wire",
    "worker",
};

#[derive(Clone, Copy, Debug)]
pub enum Role {
    Pooled,
    Dedicated,
}

/// It ends, and ends its workers, when its socket closes. That happens however refit ends.
pub struct Parent {
    child: Child,
    socket: UnixStream,
}

impl Parent {
    /// Ansible reads its settings with `environment` added.
    pub fn start(interpreter: &[String], environment: &Map) -> Result<Self, Error> {
        let (program, arguments) = interpreter.split_first().ok_or(Error::NotInstalled)?;
        tracing::debug!(target: "refit::python::process", "starting {program} for ansible-core");
        let cannot = |error: io::Error| Error::Broken(format!("cannot start {program}: {error}"));
        let (socket, theirs) = UnixStream::pair().map_err(cannot)?;
        let child = Command::new(program)
            .args(arguments)
            .args(["-c", include_str!("bridge/boot.py")])
            // Ctrl-C lets the running tasks finish, and they may need it.
            .process_group(0)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(cannot)?;
        let mut parent = Self { child, socket };
        let greeting = parent.greet(environment).map_err(|_| Error::Broken(parent.last_words()))?;
        match greeting.get("too_old") {
            Some(version) => Err(Error::TooOld(version.to_string())),
            None => Ok(parent),
        }
    }

    /// One that is being killed may count as alive until a [`Self::fork`] has failed.
    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// `file` is imported before the fork, so that later workers have it too.
    pub fn fork(&mut self, role: Role, file: &str) -> Result<Worker, Error> {
        let cannot = |why: String| Error::Broken(format!("cannot start a worker: {why}"));
        let order = format!("{role:?} {file}");
        let (socket, reply) = self.order(&order).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe => {
                cannot(self.last_words())
            }
            _ => cannot(error.to_string()),
        })?;
        match reply.get("pid").and_then(Value::to_int) {
            Some(pid) => Ok(Worker::new(socket, pid)),
            None => Err(cannot(reply.get("error").map(Value::to_string).unwrap_or_default())),
        }
    }

    fn greet(&self, environment: &Map) -> io::Result<Map> {
        let sources: Map = BRIDGE.iter().copied().collect();
        let start = map! { "sources" => sources, "environment" => environment.clone() };
        (&self.socket).write_all((serde_json::to_string(&start)? + "\n").as_bytes())?;
        wire::read(&self.socket)
    }

    /// Sends one end of a new socket with the order, and gives the other end and the reply.
    fn order(&self, order: &str) -> io::Result<(UnixStream, Map)> {
        let (ours, theirs) = UnixStream::pair()?;
        let sockets = [theirs.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut attached = SendAncillaryBuffer::new(&mut space);
        attached.push(SendAncillaryMessage::ScmRights(&sockets));
        let order = [IoSlice::new(order.as_bytes())];
        sendmsg(&self.socket, &order, &mut attached, SendFlags::NOSIGNAL)?;
        Ok((ours, wire::read(&self.socket)?))
    }

    fn last_words(&mut self) -> String {
        drop(self.child.kill());
        let mut printed = String::new();
        drop(self.child.stderr.take().map(|mut stderr| stderr.read_to_string(&mut printed)));
        drop(self.child.wait());
        printed.trim().lines().last().unwrap_or("it ended without an answer").to_owned()
    }
}
