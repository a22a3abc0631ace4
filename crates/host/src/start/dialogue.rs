//! Talk with a shell on the node. Its answers are lines that hold a random marker; anything else is login noise.

use std::io::{self, BufRead, Read, Write};
use std::time::{Duration, Instant};

use crate::HostError;
use crate::process::Transport;

const NOISE_LIMIT: usize = 2 << 10;

pub struct Dialogue {
    pub transport: Transport,
    pub marker: String,
    /// What a container adds to the boot id, since it restarts without its kernel.
    pub container_start: String,
    noise: Vec<u8>,
}

impl Dialogue {
    pub fn new(transport: Transport, marker: &str) -> Self {
        Self {
            transport,
            marker: marker.to_owned(),
            container_start: String::new(),
            noise: Vec::new(),
        }
    }

    /// What follows the next marker.
    pub fn next(&mut self, patience: Duration) -> io::Result<String> {
        self.transport.output.get_mut().deadline = Some(Instant::now() + patience);
        let prefix = format!("{}:", self.marker);
        loop {
            let mut line = Vec::new();
            if (&mut self.transport.output).take(1 << 20).read_until(b'\n', &mut line)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            if let Some((_, answer)) = String::from_utf8_lossy(&line).split_once(&prefix) {
                self.noise.clear();
                return Ok(answer.trim_end_matches('\n').to_owned());
            }
            self.noise.extend(line);
            self.noise.drain(..self.noise.len().saturating_sub(NOISE_LIMIT));
        }
    }

    /// A failed write is ignored: the next read fails too, and can tell why from stderr.
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        let _ = self.transport.input.write_all(bytes.as_ref());
    }

    pub fn failure(&mut self, error: &io::Error) -> HostError {
        match self.breakdown(error) {
            (reason, Some(255) | None) => HostError::unreachable(reason),
            (reason, Some(_)) => HostError::NoShell { reason },
        }
    }

    /// Why the dialogue broke off: what the other side printed, if anything, and its exit code.
    pub fn breakdown(&mut self, error: &io::Error) -> (String, Option<i32>) {
        let ended = error.kind() == io::ErrorKind::UnexpectedEof;
        let status = ended
            .then(|| self.transport.process.wait_until(Instant::now() + Duration::from_secs(2)))
            .flatten();
        let printed = self.transport.output.get_mut().last_words();
        let mut words = format!("{}\n{printed}", String::from_utf8_lossy(&self.noise).trim());
        if error.kind() == io::ErrorKind::TimedOut {
            words.push_str("\ntimed out waiting for an answer");
        }
        let words = match words.trim() {
            "" => status.map_or_else(
                || "the session ended".to_owned(),
                |status| format!("the session ended ({status})"),
            ),
            words => words.to_owned(),
        };
        (words, status.and_then(|status| status.code()))
    }
}
