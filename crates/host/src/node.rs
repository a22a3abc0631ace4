//! The [`Host`] behind every target. It decides what may be sent again after a session is lost.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use refit_agent::protocol::{Address, Attach, GRACE, Outcome};

use super::backend::{Fault, Follower};
use super::lease::Lease;
use super::reconnect::{Held, Reconnecting};
use super::{
    Answer, Command, Exit, Host, HostError, Job, OnOutput, Receipt, Request, Route, Session,
    Shortfall, Socket, login, shield, transfer,
};

/// A request may take this long past the deadline, so that the node can end a command, and a module clean up.
const LEEWAY: Duration = GRACE.saturating_add(Duration::from_secs(7));

pub struct Node {
    pub link: Arc<Reconnecting>,
    pub held: Arc<Held>,
    pub deadline: Option<Instant>,
}

impl Node {
    fn attach(
        &self,
        id: &str,
        command: Option<&Command>,
        wait: bool,
        output: OnOutput<'_>,
    ) -> Result<Job, HostError> {
        let began = Instant::now();
        // Asking about a command must not end it: it may be an earlier run's.
        let may_end = wait && !shield::is_shielded();
        let wants_end = || {
            may_end && self.link.login.shared.terminated.lock().is_some_and(|when| when >= began)
        };
        let mut follower = Follower::new(output, &wants_end);
        let (mut first_boot, mut restarted) = (None, false);
        let outcome = self.link.persist(&self.held, |backend| {
            let boot = &backend.session().boot_id;
            restarted = first_boot.get_or_insert_with(|| boot.clone()) != boot;
            // A restart may have lost the node's record, and output proves a start whatever the record says.
            let command = command.filter(|_| !restarted && follower.offset() == 0).cloned();
            // A command without an id only looks.
            if let Some(command) = command.as_ref().filter(|command| command.id.is_some()) {
                backend.machine.make_way(&self.link, backend.session().uid, &command.argv);
            }
            let outcome = backend.attach(
                Attach { id: id.to_owned(), command, offset: follower.offset(), wait },
                &mut follower,
            );
            backend.note_work();
            outcome
        })?;
        let not_kept = (follower.missed > 0).then_some(Shortfall::NotKept);
        let finished =
            |exit, shortfall| Ok(Job::Finished(Exit { shortfall: not_kept.or(shortfall), ..exit }));
        let reason = match outcome {
            Outcome::Exited(exit) | Outcome::Partial(exit, _)
                if !exit.success() && !exit.timed_out && wants_end() =>
            {
                return Err(HostError::Interrupted);
            }
            Outcome::Exited(exit) => return finished(exit, None),
            Outcome::Partial(exit, shortfall) => return finished(exit, Some(shortfall)),
            Outcome::NotStarted(error) => return Err(error.into()),
            Outcome::Running => return Ok(Job::Running),
            Outcome::Absent if command.is_none() => return Ok(Job::Absent),
            Outcome::TakenOver => "another refit has attached to the command",
            _ if restarted => "the node restarted during the command, which is not run again",
            _ => {
                "the command was started, but the process that watched it is gone; it is not run again"
            }
        };
        Err(HostError::UnknownOutcome { reason: reason.into() })
    }

    fn open_socket(&self, address: &Address) -> Result<Box<dyn Socket>, HostError> {
        self.link.persist(&self.held, |lease| {
            let socket = lease.connect(address)?;
            Ok(Box::new(LeasedSocket { socket, _lease: Arc::clone(lease) }) as Box<dyn Socket>)
        })
    }
}

/// Keeps its session from counting as idle.
struct LeasedSocket {
    socket: Box<dyn Socket>,
    _lease: Arc<Lease>,
}

impl Read for LeasedSocket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.socket.read(buffer)
    }
}

impl Write for LeasedSocket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.socket.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.socket.flush()
    }
}

impl Socket for LeasedSocket {
    fn set_read_timeout(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        self.socket.set_read_timeout(timeout)
    }
}

fn id_of(command: &Command) -> String {
    command.id.clone().unwrap_or_else(|| format!("unnamed-{:032x}", fastrand::u128(..)))
}

impl Host for Node {
    fn session(&self) -> Result<Arc<Session>, HostError> {
        Ok(Arc::clone(self.link.current(&self.held)?.session()))
    }

    fn run(&self, command: &Command, output: OnOutput<'_>) -> Result<Exit, HostError> {
        let id = id_of(command);
        let job = self.attach(&id, Some(command), true, output);
        if command.id.is_none() {
            self.acknowledge(&id);
        }
        match job? {
            Job::Finished(exit) => Ok(exit),
            _ => Err(HostError::protocol("a command's end was expected")),
        }
    }

    fn start(&self, command: &Command) -> Result<(), HostError> {
        self.attach(&id_of(command), Some(command), false, &mut |_, _| {}).map(drop)
    }

    fn job(&self, id: &str, output: OnOutput<'_>) -> Result<Job, HostError> {
        self.attach(id, None, false, output)
    }

    fn run_raw(
        &self,
        id: &str,
        line: &str,
        timeout: Option<Duration>,
        output: OnOutput<'_>,
    ) -> Result<Exit, HostError> {
        let target = &self.link.target;
        if let Route::Plugin(plugin) = &target.route {
            let (began, terminated) = (Instant::now(), &self.link.login.shared.terminated);
            let is_interrupted = || terminated.lock().is_some_and(|when| when >= began);
            let escalation = target.escalation.as_ref();
            return plugin.run_raw(line, escalation, timeout, &is_interrupted, output);
        }
        match (self.session(), &target.route) {
            (Err(HostError::NoShell { .. }), Route::Ssh(ssh)) if target.escalation.is_none() => {
                self.link.login.shared.ssh.run_plain(ssh, line, timeout, output)
            }
            (session, route) => {
                // As with Ansible, only a login without become gets the account's own shell.
                let has_login_shell = target.escalation.is_none() && matches!(route, Route::Ssh(_));
                let session = session?;
                let shell = session
                    .env
                    .get("SHELL")
                    .filter(|_| has_login_shell)
                    .map_or("/bin/sh", String::as_str);
                self.run(
                    &Command {
                        id: Some(id.to_owned()),
                        timeout,
                        ..Command::new([shell, "-c", line])
                    },
                    output,
                )
            }
        }
    }

    fn keeps_raw_commands(&self) -> bool {
        !matches!(self.link.target.route, Route::Plugin(_))
    }

    fn acknowledge(&self, id: &str) {
        self.link.acknowledge(id);
    }

    fn receipt(&self, id: String) -> Receipt {
        Receipt { link: Arc::downgrade(&self.link), id }
    }

    fn batch(&self, requests: Vec<Request>) -> Result<Vec<Answer>, HostError> {
        let patience = self.deadline.map_or(Duration::MAX, |deadline| {
            deadline.saturating_duration_since(Instant::now()) + LEEWAY
        });
        let answers =
            self.link.persist(&self.held, |backend| match backend.batch(&requests, patience) {
                Err(Fault::Lost(reason)) if !requests.iter().all(Request::repeatable) => {
                    Err(HostError::UnknownOutcome {
                        reason: format!("the session was lost during a change: {reason}"),
                    }
                    .into())
                }
                answers => {
                    if requests.iter().any(Request::changes) {
                        backend.note_work();
                    }
                    answers
                }
            })?;
        if answers.len() == requests.len() {
            Ok(answers)
        } else {
            Err(HostError::protocol("a wrong number of replies"))
        }
    }

    fn upload(&self, path: &str, content: &mut dyn Read) -> Result<u64, HostError> {
        transfer::upload(self, path, content)
    }

    fn download(&self, path: &str, content: &mut dyn Write) -> Result<u64, HostError> {
        transfer::download(self, path, content)
    }

    fn connect(
        &self,
        host: &str,
        port: u16,
        timeout: Duration,
    ) -> Result<Box<dyn Socket>, HostError> {
        self.open_socket(&Address::Tcp { host: host.to_owned(), port, timeout })
    }

    fn connect_unix(&self, path: &str) -> Result<Box<dyn Socket>, HostError> {
        self.open_socket(&Address::Unix { path: path.to_owned() })
    }

    fn until(&self, deadline: Instant) -> Arc<dyn Host> {
        Arc::new(Self {
            link: Arc::clone(&self.link),
            held: Arc::clone(&self.held),
            deadline: Some(deadline),
        })
    }

    fn reset(&self) {
        self.link.flush_acknowledgements();
        login::log_out(&self.link.login.take_sessions());
        if let Route::Plugin(plugin) = &self.link.target.route
            && let Err(error) = plugin.driver.reset()
        {
            self.link.login.note(&error.to_string());
        }
    }
}
