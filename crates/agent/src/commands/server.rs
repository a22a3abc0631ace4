//! Programs that stay, and fork for each command that has a preamble. That is how Python is kept warm.
//!
//! A server is the command's own program, with a private folder as one more argument, and a socket as its input and
//! output. It gets the preamble's first part, and answers with its pid. For each command it gets the parts that it
//! lacks, and then the id of the last part with five descriptors: the three streams, the working folder, and a socket
//! for the wait status. It answers with the pid of the fork, or closes the socket if it is out of date.
//!
//! A fork does nothing before it has read its input, which is written only after that answer. So after any fault it
//! is safe to try another server, or to run the program plainly.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, IoSlice, Read, Write};
use std::mem::{self, MaybeUninit};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{self, Child, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use refit_agent::protocol::{Command, Part};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process};

use super::start::{self, Leader, Started, Status};
use crate::leftovers;
use crate::sync::Watched;

/// The one that was used longest ago makes room for another.
const MOST_SERVERS: usize = 4;

/// For a server to start and to fork.
const PATIENCE: Duration = Duration::from_secs(20);

/// A program reads its environment when it starts, so another environment needs another server.
#[derive(PartialEq)]
struct Key {
    argv: Vec<String>,
    env: Vec<(OsString, Option<OsString>)>,
}

type Slot = Arc<Watched<State>>;

#[derive(Default)]
enum State {
    #[default]
    Empty,
    Ready(Server),
    /// Another command is starting the server, or having it fork.
    InUse,
    /// The program answered, but not as a server. It is not started for that again.
    Unfit,
}

static SERVERS: LazyLock<Watched<Vec<(Key, Slot)>>> = LazyLock::new(Watched::default);

/// The start of the path of each server's folder.
static FOLDERS: OnceLock<String> = OnceLock::new();

/// Removes what the servers of dead sessions left.
pub fn begin_session(folder: &Path, node: &str) {
    let folders = folder.join("servers");
    for left in leftovers::of_dead_sessions(&folders, node) {
        let _ = fs::remove_dir_all(left);
    }
    let _ = FOLDERS.set(format!("{}/{node}.{}-", folders.display(), process::id()));
}

pub fn end_session() {
    SERVERS.lock().clear();
}

/// Gives nothing if the command has no preamble, or its program does not work as a server.
pub fn fork(command: &Command, deadline: Option<Instant>) -> Option<Started> {
    let first = command.preamble.first()?;
    let limit = deadline.into_iter().fold(Instant::now() + PATIENCE, Instant::min);
    let builder = start::builder(command);
    let env = builder.get_envs().map(|(name, value)| (name.into(), value.map(OsStr::to_owned)));
    let slot = slot_for(Key { argv: command.argv.clone(), env: env.collect() });
    let patience = limit.saturating_duration_since(Instant::now());
    let mut state = slot.wait_briefly(patience, |state| !matches!(state, State::InUse));
    if matches!(*state, State::InUse | State::Unfit) {
        return None;
    }
    let earlier = mem::replace(&mut *state, State::InUse);
    drop(state);
    let try_with = |mut server: Server| server.fork(command, limit).map(|it| (server, it));
    let forked = if let State::Ready(server) = earlier { try_with(server).ok() } else { None };
    let start = || Server::start(builder, command, first, limit).and_then(try_with);
    let (next, started) = match forked.map_or_else(start, Ok) {
        Ok((server, started)) => (State::Ready(server), Some(started)),
        Err(error) if error.kind() == io::ErrorKind::Unsupported => (State::Unfit, None),
        Err(_) => (State::Empty, None),
    };
    slot.update(|state| *state = next);
    started
}

fn slot_for(key: Key) -> Slot {
    let mut servers = SERVERS.lock();
    let known = servers.iter().position(|(other, _)| *other == key);
    let slot = known.map(|index| servers.remove(index).1).unwrap_or_default();
    servers.insert(0, (key, Arc::clone(&slot)));
    servers.truncate(MOST_SERVERS);
    slot
}

struct Server {
    socket: UnixStream,
    /// The ids of the parts that it has.
    parts: HashSet<u64>,
    process: Arc<ServerProcess>,
}

/// Its forks keep it, since they need its files, and only it can tell how they end.
struct ServerProcess {
    child: Child,
    folder: PathBuf,
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        // A wrapper such as sudo cannot be killed, but ends with its input.
        let _ = self.child.wait();
        let _ = fs::remove_dir_all(&self.folder);
    }
}

impl Server {
    fn start(
        mut builder: process::Command,
        command: &Command,
        first: &Part,
        limit: Instant,
    ) -> io::Result<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let folders = FOLDERS.get().ok_or(io::ErrorKind::NotFound)?;
        let folder = PathBuf::from(format!("{folders}{}", COUNT.fetch_add(1, Ordering::Relaxed)));
        let (socket, theirs) = UnixStream::pair()?;
        let theirs = OwnedFd::from(theirs);
        builder.arg(&folder).stdin(theirs.try_clone()?).stdout(theirs).stderr(Stdio::null());
        if command.cwd.is_some() {
            builder.current_dir("/");
        }
        let child = builder.spawn()?;
        // It holds the server's end of the socket.
        drop(builder);
        let (pid, process) = (Pid::from_child(&child), Arc::new(ServerProcess { child, folder }));
        let server = Self { socket, parts: HashSet::from([first.id]), process };
        server.wait_no_longer(limit)?;
        (&server.socket).write_all(first.text.as_bytes())?;
        server.wait_no_longer(limit)?;
        // Behind a wrapper, the forks might be in a container, or belong to another account.
        if server.read_pid()? == pid { Ok(server) } else { Err(io::ErrorKind::Unsupported.into()) }
    }

    fn fork(&mut self, command: &Command, limit: Instant) -> io::Result<Started> {
        self.wait_no_longer(limit)?;
        for part in &command.preamble {
            if self.parts.insert(part.id) {
                self.socket.write_all(part.text.as_bytes())?;
            }
        }
        let (their_stdin, stdin) = io::pipe()?;
        let (stdout, their_stdout) = io::pipe()?;
        let (stderr, their_stderr) = io::pipe()?;
        let (status, their_status) = UnixStream::pair()?;
        status.set_nonblocking(true)?;
        let cwd = File::open(command.cwd.as_deref().unwrap_or("."))?;
        let descriptors = [
            their_stdin.as_fd(),
            their_stdout.as_fd(),
            their_stderr.as_fd(),
            cwd.as_fd(),
            their_status.as_fd(),
        ];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(5))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        let line = format!("{}\n", command.preamble.last().map_or(0, |part| part.id));
        sendmsg(&self.socket, &[IoSlice::new(line.as_bytes())], &mut control, SendFlags::NOSIGNAL)?;
        let pid = self.read_pid()?;
        start::feed(stdin, command.stdin.clone())?;
        let fork = Fork { pid, status: Some(status), _server: Arc::clone(&self.process) };
        Ok(Started {
            group: pid,
            stdout: Some(stdout.into()),
            stderr: Some(stderr.into()),
            leader: Leader::Fork(fork),
        })
    }

    fn wait_no_longer(&self, limit: Instant) -> io::Result<()> {
        // With no time left, this is an error.
        let left = Some(limit.saturating_duration_since(Instant::now()));
        self.socket.set_read_timeout(left).and(self.socket.set_write_timeout(left))
    }

    fn read_pid(&self) -> io::Result<Pid> {
        let mut line = String::new();
        BufReader::new((&self.socket).take(16)).read_line(&mut line)?;
        if line.is_empty() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        // To signal the group -1 would be to signal every process.
        let pid = line.trim_end().parse().ok().filter(|pid| *pid > 1).and_then(Pid::from_raw);
        pid.ok_or(io::ErrorKind::Unsupported.into())
    }
}

/// A command that is a server's child.
pub struct Fork {
    pid: Pid,
    /// Gone if the server has died.
    status: Option<UnixStream>,
    _server: Arc<ServerProcess>,
}

impl Fork {
    pub fn exit_signal(&self) -> Option<BorrowedFd<'_>> {
        self.status.as_ref().map(AsFd::as_fd)
    }

    pub fn try_wait(&mut self) -> Option<Status> {
        if let Some(socket) = &mut self.status {
            let mut line = [0; 16];
            let count = match socket.read(&mut line) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return None,
                read => read.unwrap_or(0),
            };
            if let Ok(raw) = String::from_utf8_lossy(&line[..count]).trim_end().parse() {
                return Some(ExitStatus::from_raw(raw).into());
            }
            self.status = None;
        }
        let is_gone = test_kill_process(self.pid).is_err()
            || leftovers::has_ended(self.pid.as_raw_nonzero().get().cast_unsigned());
        is_gone.then(Status::default)
    }
}
