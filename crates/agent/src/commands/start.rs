//! Starts a command in a process group of its own: as the agent's child, or as a server's.

use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Child, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::time::Instant;

use refit_agent::protocol::{Command, FileError};
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use super::server::{self, Fork};
use crate::{environment, workers};

pub struct Started {
    pub group: Pid,
    pub stdout: Option<OwnedFd>,
    pub stderr: Option<OwnedFd>,
    pub leader: Leader,
}

/// The first process of the group.
pub enum Leader {
    /// With its pidfd. Linux before 5.3 has none, and is asked again and again instead.
    Child(Child, Option<OwnedFd>),
    Fork(Fork),
}

/// Has neither if nobody saw how the process ended.
#[derive(Clone, Copy, Default)]
pub struct Status {
    pub code: Option<i32>,
    pub signal: Option<i32>,
}

impl From<ExitStatus> for Status {
    fn from(status: ExitStatus) -> Self {
        Self { code: status.code(), signal: status.signal() }
    }
}

impl Leader {
    /// Becomes readable when the process ends.
    pub fn exit_signal(&self) -> Option<BorrowedFd<'_>> {
        match self {
            Self::Child(_, pidfd) => pidfd.as_ref().map(AsFd::as_fd),
            Self::Fork(fork) => fork.exit_signal(),
        }
    }

    pub fn try_wait(&mut self) -> Option<Status> {
        match self {
            Self::Child(child, _) => child.try_wait().ok().flatten().map(Status::from),
            Self::Fork(fork) => fork.try_wait(),
        }
    }
}

/// Gives nothing if the command's time ran out while it waited for a server.
pub fn start(
    mut command: Command,
    deadline: Option<Instant>,
) -> Result<Option<Started>, FileError> {
    if let Some(started) = server::fork(&command, deadline) {
        return Ok(Some(started));
    }
    if !command.preamble.is_empty() && deadline.is_some_and(|it| Instant::now() >= it) {
        return Ok(None);
    }
    command.inline_preamble();
    let mut builder = builder(&command);
    let Command { argv, cwd, stdin, .. } = command;
    let program = argv.first().map_or("", String::as_str);
    builder.stdout(Stdio::piped()).stderr(Stdio::piped());
    builder.stdin(if stdin.is_empty() { Stdio::null() } else { Stdio::piped() });
    if let Some(cwd) = &cwd {
        // A failed start does not say whether the folder or the program was at fault.
        std::fs::metadata(format!("{cwd}/.")).map_err(|error| FileError::new(cwd, &error))?;
        builder.current_dir(cwd);
    }
    let mut child = builder.spawn().map_err(|error| FileError::new(program, &error))?;
    if let Some(pipe) = child.stdin.take()
        && let Err(error) = feed(pipe, stdin)
    {
        let _ = child.kill().and_then(|()| child.wait());
        return Err(FileError::new(program, &error));
    }
    let group = Pid::from_child(&child);
    Ok(Some(Started {
        group,
        stdout: child.stdout.take().map(OwnedFd::from),
        stderr: child.stderr.take().map(OwnedFd::from),
        leader: Leader::Child(child, pidfd_open(group, PidfdFlags::empty()).ok()),
    }))
}

/// The command's program, arguments and environment.
pub fn builder(command: &Command) -> process::Command {
    let mut builder = process::Command::new(command.argv.first().map_or("", String::as_str));
    environment::apply_edits(&mut builder);
    builder.args(command.argv.iter().skip(1)).envs(command.env.iter().cloned()).process_group(0);
    report_failed_start(&mut builder);
    builder
}

/// `posix_spawn` learns of a failed `exec` through memory that it shares with the child. qemu-user, which runs
/// containers of another architecture, shares none, so a missing program would pass for one that exited with 127.
/// A hook makes the standard library use the slower `fork`, and a pipe.
#[expect(unsafe_code)]
fn report_failed_start(builder: &mut process::Command) {
    static GOES_UNSEEN: LazyLock<bool> =
        LazyLock::new(|| process::Command::new("/").status().is_ok());
    if *GOES_UNSEEN {
        // SAFETY: the hook does nothing.
        unsafe { builder.pre_exec(|| Ok(())) };
    }
}

pub fn feed(mut pipe: impl Write + Send + 'static, input: Vec<u8>) -> io::Result<()> {
    workers::start(move || drop(pipe.write_all(&input)))
}
