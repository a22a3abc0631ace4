//! A TCP connection through bash or nc, in a session of its own.

use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use refit_agent::protocol::Address;

use super::wire::error_from_words;
use crate::host::login::Login;
use crate::host::process::Transport;
use crate::host::quote::join;
use crate::host::{FileError, HostError, Socket};

/// `sh -c SCRIPT MARKER HOST PORT`. nc does not say when it has connected, so it first tries the port.
const SCRIPT: &str = concat!(
    r#"export LC_ALL=C; if command -v bash >/dev/null; then exec bash -c '"#,
    r#"exec 3<>"/dev/tcp/$1/$2" || exit; echo "$0:open"; { cat; kill $$; } <&0 >&3 2>/dev/null & exec cat <&3"#,
    r#"' "$0" "$1" "$2"; fi; nc "$1" "$2" </dev/null >/dev/null && echo "$0:open" && exec nc "$1" "$2""#
);

pub struct Tunnel {
    transport: Transport,
    timeout: Option<Duration>,
}

pub fn open(login: &Login, address: &Address) -> Result<Tunnel, HostError> {
    let (host, port, timeout) = match address {
        Address::Tcp { host, port, timeout } => {
            (host.trim_matches(['[', ']']), port.to_string(), *timeout)
        }
        Address::Unix { path } => {
            return Err(
                error_from_words(path, "the shell fallback cannot reach a Unix socket").into()
            );
        }
    };
    let (name, marker) = (format!("{host}:{port}"), format!("refit{:016x}", fastrand::u64(..)));
    if host.starts_with('-') {
        return Err(error_from_words(&name, "Name or service not known").into());
    }
    let line = format!(
        "echo {marker}:login; exec {}",
        join(["/bin/sh", "-c", SCRIPT, &marker, host, &port])
    );
    let mut dialogue = login.open(&line, &marker)?;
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
