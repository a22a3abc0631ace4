//! A connection that the agent opened, as a stream.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use refit_agent::protocol::{FromAgent, ToAgent, WINDOW};

use super::CONFIRM_EVERY;
use super::link::Channel;
use crate::Socket;
use crate::backend::Fault;

const LARGEST_WRITE: usize = 256 << 10;

pub struct Tunnel {
    channel: Channel,
    unread: VecDeque<u8>,
    reading: Flow,
    writing: Flow,
    /// With the reason, unless the other end simply closed.
    closed: Option<Result<(), String>>,
    timeout: Option<Duration>,
}

#[derive(Default)]
struct Flow {
    passed: u64,
    confirmed: u64,
}

impl Flow {
    fn unconfirmed(&self) -> u64 {
        self.passed.saturating_sub(self.confirmed)
    }
}

impl Tunnel {
    pub fn new(channel: Channel) -> Self {
        let (reading, writing) = Default::default();
        Self { channel, unread: VecDeque::new(), reading, writing, closed: None, timeout: None }
    }

    fn wait_until(&mut self, ready: impl Fn(&Self) -> bool) -> io::Result<()> {
        let began = Instant::now();
        while !ready(self) {
            if let Some(closed) = self.closed.clone() {
                return closed
                    .map_err(|reason| io::Error::new(io::ErrorKind::ConnectionReset, reason));
            }
            match self
                .channel
                .receive(self.timeout.unwrap_or(Duration::MAX).saturating_sub(began.elapsed()))
            {
                Ok(None) => return Err(io::ErrorKind::TimedOut.into()),
                Ok(Some(FromAgent::Data(data))) if (self.unread.len() as u64) < 2 * WINDOW => {
                    self.unread.extend(&data);
                }
                Ok(Some(FromAgent::Confirm(offset))) => self.writing.confirmed = offset,
                Ok(Some(FromAgent::Closed(error))) => {
                    self.closed = Some(error.map_or(Ok(()), |error| Err(error.message)));
                }
                Ok(Some(_)) => self.closed = Some(Err(super::unexpected().to_string())),
                Err(Fault::Lost(reason)) => self.closed = Some(Err(reason)),
                Err(Fault::Failed(error)) => self.closed = Some(Err(error.to_string())),
            }
        }
        Ok(())
    }
}

impl Read for Tunnel {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.wait_until(|tunnel| !tunnel.unread.is_empty())?;
        let count = self.unread.read(buffer)?;
        self.reading.passed += count as u64;
        if self.reading.unconfirmed() >= CONFIRM_EVERY {
            self.reading.confirmed = self.reading.passed;
            self.channel.send(&ToAgent::Confirm(self.reading.passed))?;
        }
        Ok(count)
    }
}

impl Write for Tunnel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.wait_until(|tunnel| tunnel.writing.unconfirmed() < WINDOW)?;
        if self.writing.unconfirmed() >= WINDOW {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        let bytes = &bytes[..bytes.len().min(LARGEST_WRITE)];
        self.channel.send(&ToAgent::Data(bytes.to_vec()))?;
        self.writing.passed += bytes.len() as u64;
        Ok(bytes.len())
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

impl Drop for Tunnel {
    fn drop(&mut self) {
        let _ = self.channel.send(&ToAgent::Close);
    }
}
