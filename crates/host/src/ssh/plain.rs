//! A command given straight to ssh, for a host that has no POSIX shell.

use std::io::Read;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant, SystemTime};
use std::{io, thread};

use refit_event::Stream;

use super::{Client, cannot_run};
use crate::process::{Process, spawn_apart};
use crate::{Exit, HostError, OnOutput, Ssh};

impl Client {
    /// With no agent to end the command, a timeout only closes the connection.
    pub fn run_plain(
        &self,
        ssh: &Ssh,
        line: &str,
        timeout: Option<Duration>,
        output: OnOutput<'_>,
    ) -> Result<Exit, HostError> {
        let (started, began) = (SystemTime::now(), Instant::now());
        let mut child = spawn_apart(&mut self.command(ssh, None, line)?)
            .map_err(|error| cannot_run(ssh, &error))?;
        let (sender, chunks) = mpsc::sync_channel(16);
        let (_, stdout, stderr) =
            (child.stdin.take().map(drop), child.stdout.take(), child.stderr.take());
        let process = Process::new(child);
        forward(Stream::Stdout, stdout, sender.clone())?;
        forward(Stream::Stderr, stderr, sender)?;
        let mut last_words = Vec::new();
        let timed_out = loop {
            let Some(left) = timeout.unwrap_or(Duration::MAX).checked_sub(began.elapsed()) else {
                break true;
            };
            match chunks.recv_timeout(left) {
                Ok((stream, bytes)) => {
                    output(stream, &bytes);
                    if stream == Stream::Stderr {
                        last_words = bytes;
                    }
                }
                Err(error) => break error == RecvTimeoutError::Timeout,
            }
        };
        let status =
            if timed_out { None } else { process.wait_until(Instant::now() + ssh.connect_timeout) };
        match status.and_then(|status| status.code()) {
            Some(255) => {
                Err(HostError::unreachable(String::from_utf8_lossy(&last_words).trim().to_owned()))
            }
            code => Ok(Exit {
                code,
                signal: None,
                timed_out,
                started,
                ended: SystemTime::now(),
                shortfall: None,
            }),
        }
    }
}

fn forward(
    stream: Stream,
    pipe: Option<impl Read + Send + 'static>,
    chunks: SyncSender<(Stream, Vec<u8>)>,
) -> io::Result<()> {
    let mut pipe = pipe.ok_or(io::ErrorKind::BrokenPipe)?;
    let mut buffer = vec![0; 64 << 10];
    let copy = move || {
        while let Ok(count @ 1..) = pipe.read(&mut buffer)
            && chunks.send((stream, buffer[..count].to_vec())).is_ok()
        {}
    };
    thread::Builder::new().spawn(copy).map(drop)
}
