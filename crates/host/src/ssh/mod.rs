//! Logging in with the system's `ssh`. A host's first session is the control master, and later ones share its login.

mod askpass;
mod control;
mod fault;
mod pace;
mod plain;

use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;
use std::{io, thread};

pub use askpass::intercept_main;
pub use fault::SshFault;
use parking_lot::Mutex;

use self::askpass::Askpass;
use self::pace::Pace;
use super::process::{HAS_TERMINAL, Transport};
use super::start::Dialogue;
use super::{HostError, Ssh};

/// How often a login is retried after [`SshFault::Dropped`], on top of the user's `retries`.
const TRIES_WHEN_BUSY: u32 = 6;

/// What the logins of a run share.
#[derive(Default)]
pub struct Client {
    pace: Pace,
    askpass: OnceLock<io::Result<Askpass>>,
}

/// The path of a host's control socket, locked while a login is under way.
#[derive(Default)]
pub struct Master(Mutex<Option<PathBuf>>);

impl Master {
    /// Makes the next session log in afresh instead of sharing the control master. If a login is
    /// under way, that one is fresh already and is kept.
    pub fn forget(&self) {
        if let Some(mut socket) = self.0.try_lock() {
            *socket = None;
        }
    }
}

impl Client {
    /// Has the node's login shell run `line`, and waits for the line's first marker.
    pub fn open(
        &self,
        ssh: &Ssh,
        master: &Master,
        line: &str,
        marker: &str,
    ) -> Result<Dialogue, HostError> {
        let (mut retries, mut drops) = (0, 0);
        loop {
            let (cause, reason) = match self.try_open(ssh, master, line, marker) {
                Err(HostError::Unreachable { cause, reason, .. }) => (cause, reason),
                opened => return opened,
            };
            tracing::debug!(target: "refit::host::ssh", "cannot log in to {}: {reason}", ssh.host);
            if cause == SshFault::Dropped && drops < TRIES_WHEN_BUSY {
                self.pace.slow_down();
                thread::sleep(Duration::from_millis(fastrand::u64(50..100) << drops));
                drops += 1;
            } else if retries < ssh.retries && cause != SshFault::Denied {
                thread::sleep(Duration::from_secs(((1 << retries.min(5)) - 1).min(30)));
                retries += 1;
            } else {
                return Err(HostError::Unreachable { via: "ssh", cause, reason });
            }
        }
    }

    fn try_open(
        &self,
        ssh: &Ssh,
        master: &Master,
        line: &str,
        marker: &str,
    ) -> Result<Dialogue, HostError> {
        let mut socket = master.0.lock();
        let shared = socket.clone().filter(|path| UnixStream::connect(path).is_ok());
        let is_master = shared.is_none();
        let path = shared.map_or_else(control::new_socket_path, Ok)?;
        *socket = Some(path.clone());
        let _login = is_master.then(|| (socket, self.pace.admit()));

        let mut command = self.command(ssh, Some((&path, is_master)), line)?;
        let mut transport =
            Transport::spawn(&mut command).map_err(|error| cannot_run(ssh, &error))?;
        transport.process.socket = is_master.then_some(path);
        let mut dialogue = Dialogue::new(transport, marker);
        // ConnectTimeout covers neither the authentication nor the login scripts.
        let patience =
            ssh.connect_timeout.min(Duration::from_hours(1)) * 3 + Duration::from_secs(10);
        let is_asking = || {
            self.askpass
                .get()
                .is_some_and(|askpass| askpass.as_ref().is_ok_and(|it| it.asked_within(patience)))
        };
        loop {
            return match dialogue.next(patience) {
                Ok(_) => Ok(dialogue),
                Err(error) if error.kind() == io::ErrorKind::TimedOut && is_asking() => continue,
                Err(error) => Err(dialogue.failure(&error)),
            };
        }
    }

    /// ssh uses the first value that it is given for an option. So the options that refit depends
    /// on come before the user's arguments, and the defaults that a user may override come after.
    fn command(
        &self,
        ssh: &Ssh,
        control: Option<(&Path, bool)>,
        line: &str,
    ) -> Result<Command, HostError> {
        let mut command = Command::new(&ssh.executable);
        let options = |command: &mut Command, options: &[&str]| {
            command.args(options.iter().flat_map(|option| ["-o", option]));
        };
        let master = if matches!(control, Some((_, true))) {
            "ControlMaster=yes"
        } else {
            "ControlMaster=no"
        };
        options(&mut command, &[master, "ControlPersist=no"]);
        if !ssh.host_key_checking {
            options(&mut command, &["StrictHostKeyChecking=no"]);
        }
        command.args(ssh.port.iter().flat_map(|port| ["-p".to_owned(), port.to_string()]));
        command.args(ssh.user.iter().flat_map(|user| ["-l", user]));
        command.args(ssh.private_key.iter().flat_map(|key| ["-i", key]));
        command.args(&ssh.args);

        let seconds = ssh.connect_timeout.as_secs().max(1);
        let (connect, alive) =
            (format!("ConnectTimeout={seconds}"), format!("ServerAliveInterval={seconds}"));
        options(&mut command, &[&connect, &alive, "ServerAliveCountMax=3"]);
        let prompts: &[&str] = match (&ssh.password, *HAS_TERMINAL) {
            (Some(_), _) => &["NumberOfPasswordPrompts=1", "BatchMode=no"],
            (None, true) => &["PasswordAuthentication=no", "KbdInteractiveAuthentication=no"],
            (None, false) => &["BatchMode=yes"],
        };
        options(&mut command, prompts);
        let askpass = (ssh.password.is_some() || *HAS_TERMINAL)
            .then(|| self.askpass.get_or_init(Askpass::start).as_ref());
        let askpass =
            askpass.transpose().map_err(|error| HostError::Local { reason: error.to_string() })?;
        askpass::direct(&mut command, askpass, ssh.password.as_ref())?;

        command.arg("-T").arg("-S").arg(control.map_or(Path::new("none"), |(path, _)| path));
        tracing::debug!(target: "refit::host::ssh", "{} {} {}", ssh.executable, arguments(&command), ssh.host);
        command.args(["--", &ssh.host, line]);
        Ok(command)
    }

    pub fn close(&self) {
        if let Some(Ok(askpass)) = self.askpass.get() {
            askpass.close();
        }
    }
}

fn arguments(command: &Command) -> String {
    command.get_args().map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

fn cannot_run(ssh: &Ssh, error: &io::Error) -> HostError {
    let cause = match error.kind() {
        io::ErrorKind::PermissionDenied => SshFault::Denied,
        _ => SshFault::Other,
    };
    HostError::Unreachable {
        via: "ssh",
        cause,
        reason: format!("cannot run {}: {error}", ssh.executable),
    }
}
