//! One forked Python process, and a conversation with it.

use std::fs;
use std::io::ErrorKind;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use refit_value::{Map, Value, map};
use rustix::net::{RecvFlags, recv};

use super::folders::Folders;
use super::{Answer, Error, wire};

/// The parent kills the worker, and its process group, when this socket closes.
pub struct Worker {
    socket: UnixStream,
    pid: i64,
    /// How many of the run's folders it has been told of.
    folders_entered: AtomicUsize,
    flags: Mutex<Map>,
    ended: OnceLock<Error>,
}

/// refit's side of a conversation.
pub struct Listener<'a> {
    pub answers: &'a mut dyn FnMut(&str, &Map) -> Answer,
    /// Gets every message, for the warnings, output and secrets that come with it.
    pub overhears: &'a mut dyn FnMut(&Map),
    /// How long to wait for the next message.
    pub patience: &'a dyn Fn() -> Option<Duration>,
}

impl Worker {
    pub fn new(socket: UnixStream, pid: i64) -> Self {
        Self {
            socket,
            pid,
            folders_entered: AtomicUsize::new(0),
            flags: Mutex::default(),
            ended: OnceLock::new(),
        }
    }

    /// What this worker has not heard yet.
    pub fn news(&self, folders: &RwLock<Folders>, flags: &RwLock<Map>) -> Map {
        let (folders, flags) = (folders.read(), flags.read());
        let told = self.folders_entered.swap(folders.entered.len(), Ordering::Relaxed);
        let mut news =
            map! { "folders" => folders.entered.iter().skip(told).cloned().collect::<Value>() };
        let mut known = self.flags.lock();
        if *known != *flags {
            known.clone_from(&flags);
            news.set("flags", known.clone());
        }
        news
    }

    pub fn converse(&self, mut message: Map, listener: Listener<'_>) -> Result<Value, Error> {
        loop {
            let mut reply = self.exchange(message, (listener.patience)())?;
            (listener.overhears)(&reply);
            let Some(question) = reply.get("question").and_then(Value::as_str) else {
                return match (reply.take("error"), reply.contains_key("undefined")) {
                    (Some(error), true) => Err(Error::Undefined(error.to_string())),
                    (Some(error), false) => Err(Error::Raised(error.to_string())),
                    (None, _) => Ok(reply.take("value").unwrap_or_default()),
                };
            };
            let none = Map::new();
            let fields = reply.get("fields").and_then(Value::as_map).unwrap_or(&none);
            message = match (listener.answers)(question, fields) {
                Ok(answer) => map! { "answer" => answer },
                Err(why) => map! { "refusal" => why },
            };
        }
    }

    /// Ends the process, and gives the first reason for which that was done.
    pub fn end(&self, why: Error) -> Error {
        let why = self.ended.get_or_init(|| why).clone();
        drop(self.socket.shutdown(Shutdown::Both));
        why
    }

    /// An idle worker says nothing, unless it has died.
    pub fn is_ready(&self) -> bool {
        let peeked = recv(&self.socket, &mut [0_u8; 1], RecvFlags::PEEK | RecvFlags::DONTWAIT);
        self.ended.get().is_none() && peeked.is_err_and(|error| error == rustix::io::Errno::AGAIN)
    }

    /// Whether it is using a core or waiting for one.
    pub fn is_computing(&self) -> bool {
        let status = fs::read_to_string(format!("/proc/{}/stat", self.pid)).unwrap_or_default();
        status.rsplit_once(") ").is_some_and(|(_, fields)| fields.starts_with('R'))
    }

    pub fn exchange(&self, message: Map, patience: Option<Duration>) -> Result<Map, Error> {
        if self.ended.get().is_some() || patience == Some(Duration::ZERO) {
            return Err(self.end(Error::TimedOut));
        }
        // Writing fails only if the process has ended, and the reply then says how.
        drop(wire::write(&self.socket, message));
        let reply = self.socket.set_read_timeout(patience).and_then(|()| wire::read(&self.socket));
        Err(self.end(match reply {
            Ok(mut reply) => match reply.take("ended") {
                Some(how) => Error::Died(how.to_string()),
                None => return Ok(reply),
            },
            Err(error) => match error.kind() {
                ErrorKind::WouldBlock => Error::TimedOut,
                // The parent would have said how it ended.
                ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset => {
                    Error::Died("was killed with its parent process".to_owned())
                }
                _ => Error::Broken(error.to_string()),
            },
        }))
    }
}
