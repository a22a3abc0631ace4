//! A connection from the node, in a session of its own.

use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use refit_agent::protocol::Address;

use super::wire::error_from_words;
use crate::login::Login;
use crate::process::Transport;
use crate::quote::join;
use crate::start::open_as;
use crate::{Become, FileError, HostError, Socket};

const PATIENCE: Duration = Duration::from_mins(1);

pub struct Tunnel {
    transport: Transport,
    timeout: Option<Duration>,
}

pub fn open(
    login: &Login,
    escalation: Option<&Become>,
    address: &Address,
) -> Result<Tunnel, HostError> {
    let marker = format!("refit{:016x}", fastrand::u64(..));
    // Only a Unix socket cares which account connects.
    let (name, call, escalation, timeout) = match address {
        Address::Tcp { host, port, timeout } => {
            let (host, port) = (host.trim_matches(['[', ']']), port.to_string());
            let name = format!("{host}:{port}");
            if host.starts_with('-') {
                return Err(error_from_words(&name, "Name or service not known").into());
            }
            (name, join(["r_tcp", &marker, host, &port]), None, *timeout)
        }
        Address::Unix { path } => {
            (path.clone(), join(["r_unix", &marker, path]), escalation, PATIENCE)
        }
    };
    // The script goes through the session, because the login shell may be csh. Its last line is read
    // whole, so nothing that is meant for the socket is taken for a script.
    let mut dialogue = open_as(login, escalation, "exec /bin/sh", &marker)?;
    dialogue.transport.output.get_mut().settle();
    dialogue.send(format!("{}{call}; exit 1\n", include_str!("tunnel.sh")));
    match dialogue.next(timeout.min(Duration::from_hours(1))) {
        Ok(_) => Ok(Tunnel { transport: dialogue.transport, timeout: None }),
        Err(error) if error.kind() == io::ErrorKind::TimedOut => {
            Err(FileError::new(name, &error).into())
        }
        Err(error) => Err(error_from_words(&name, &dialogue.breakdown(&error).0).into()),
    }
}

impl Read for Tunnel {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.transport.output.get_mut().deadline =
            self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        self.transport.output.read(buffer)
    }
}

impl Write for Tunnel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.transport.input.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Socket for Tunnel {
    fn set_read_timeout(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        self.timeout = timeout;
        Ok(())
    }
}
