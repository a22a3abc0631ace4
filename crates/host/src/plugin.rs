//! Sessions that one of Ansible's connection plugins carries. A [`Driver`] runs the plugin.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use refit_event::Stream;

use super::process::{Process, Transport};
use super::start::Dialogue;
use super::{Become, Exit, HostError, OnOutput, Secret, SshFault, container};

#[derive(Clone)]
pub struct Plugin {
    pub name: &'static str,
    pub address: String,
    /// The account that the plugin's commands run as, if it says.
    pub user: Option<String>,
    pub connect_timeout: Duration,
    /// All that the plugin is given. Hosts with the same share a login.
    pub settings: Secret,
    /// The plugin's options, as JSON.
    pub options: Secret,
    pub driver: Arc<dyn Driver>,
}

pub trait Driver: Send + Sync {
    /// Starts a process that has `/bin/sh` on the host run `line`, and that takes the pipes.
    fn relay(&self, line: &str, pipes: &RelayPipes) -> Result<(), HostError>;

    /// Gives a line to the plugin itself. `None` if `wants_end` cut it short.
    fn execute(
        &self,
        line: &str,
        escalation: Option<&Become>,
        wants_end: &dyn Fn() -> bool,
    ) -> Result<Option<Executed>, HostError>;

    /// Closes the connections that `execute` has kept.
    fn disconnect(&self);

    /// Has the plugin drop any login that it keeps by itself.
    fn reset(&self) -> Result<(), HostError>;
}

/// The relay's ends.
pub struct RelayPipes {
    pub input: PipeReader,
    pub output: PipeWriter,
    pub errors: PipeWriter,
    /// Gets the exit code as one byte, once the host is clean. 255 is a failure to connect.
    pub status: PipeWriter,
    /// Closes when the relay is to end.
    pub lifeline: PipeReader,
}

#[derive(Default)]
pub struct Executed {
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Plugin {
    /// Has `/bin/sh` on the host run `line`, and waits for the line's first marker.
    pub(crate) fn open(&self, line: &str, marker: &str) -> Result<Dialogue, HostError> {
        let mut dialogue =
            Dialogue::new(self.relay(&(container::start_time(marker) + line))?, marker);
        // It takes several of the plugin's commands to get the first answer.
        let patience = self.connect_timeout.min(Duration::from_hours(1)) * 6;
        let next = |dialogue: &mut Dialogue| {
            dialogue.next(patience).map_err(|error| match dialogue.breakdown(&error) {
                (reason, Some(255) | None) => {
                    HostError::Unreachable { via: self.name, cause: SshFault::Other, reason }
                }
                (reason, Some(_)) => HostError::Plugin { name: self.name, reason },
            })
        };
        dialogue.container_start = format!("+{}", next(&mut dialogue)?);
        next(&mut dialogue)?;
        Ok(dialogue)
    }

    fn relay(&self, line: &str) -> Result<Transport, HostError> {
        let [input, output, errors, status, lifeline] =
            [io::pipe()?, io::pipe()?, io::pipe()?, io::pipe()?, io::pipe()?];
        let theirs = RelayPipes {
            input: input.0,
            output: output.1,
            errors: errors.1,
            status: status.1,
            lifeline: lifeline.0,
        };
        self.driver.relay(line, &theirs)?;
        Ok(Transport::new(
            OwnedFd::from(input.1).into(),
            OwnedFd::from(output.0).into(),
            Some(OwnedFd::from(errors.0).into()),
            Process::relay(status.0, lifeline.1),
        ))
    }

    /// With no agent to end the command, a timeout only ends the plugin and its client.
    pub(crate) fn run_raw(
        &self,
        line: &str,
        escalation: Option<&Become>,
        timeout: Option<Duration>,
        is_interrupted: &dyn Fn() -> bool,
        output: OnOutput<'_>,
    ) -> Result<Exit, HostError> {
        let (started, began) = (SystemTime::now(), Instant::now());
        let is_late = || timeout.is_some_and(|timeout| began.elapsed() >= timeout);
        // A resumed task that is assumed to be done has no line.
        let executed = match line {
            "" => Some(Executed::default()),
            _ => self.driver.execute(line, escalation, &|| is_late() || is_interrupted())?,
        };
        let code = match executed {
            Some(Executed { code, stdout, stderr }) => {
                output(Stream::Stdout, &stdout);
                output(Stream::Stderr, &stderr);
                Some(code)
            }
            None if is_late() => None,
            None => return Err(HostError::Interrupted),
        };
        let (timed_out, ended) = (code.is_none(), SystemTime::now());
        Ok(Exit { code, signal: None, timed_out, started, ended, shortfall: None })
    }
}

impl PartialEq for Plugin {
    fn eq(&self, other: &Self) -> bool {
        self.settings == other.settings
    }
}

impl Eq for Plugin {}

impl Hash for Plugin {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.settings.hash(state);
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} to {}", self.name, self.address)
    }
}
