//! The process that carries a session: `ssh`, a container's client, a plugin's relay, or a local shell.

use std::fs::{self, File};
use std::io::{self, BufReader, PipeReader, PipeWriter, Read};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};

use super::contact::{Contact, WORRYING_SILENCE};

const PRINTED_LIMIT: usize = 8 << 10;

pub static HAS_TERMINAL: LazyLock<bool> = LazyLock::new(|| File::open("/dev/tty").is_ok());

pub struct Transport {
    pub input: ChildStdin,
    pub output: BufReader<Output>,
    pub process: Process,
}

/// Ends the process when dropped.
pub struct Process {
    carrier: Mutex<Carrier>,
    /// The control socket that it serves.
    pub socket: Option<PathBuf>,
}

enum Carrier {
    Child(Child),
    /// Not refit's child, so it is known by the other ends of its `RelayPipes`.
    Relay {
        status: PipeReader,
        ended: Option<ExitStatus>,
        lifeline: Option<PipeWriter>,
    },
}

/// Reads stdout, and meanwhile keeps the end of stderr, so that a session needs only one thread.
pub struct Output {
    stdout: ChildStdout,
    stderr: Option<ChildStderr>,
    printed: Vec<u8>,
    /// A read past this fails with `TimedOut`.
    pub deadline: Option<Instant>,
    /// So does a read that waits for longer than this.
    pub longest_silence: Option<Duration>,
    /// Is told of a much shorter silence, and of its end.
    pub contact: Option<Arc<Contact>>,
    /// A read fails with `PermissionDenied` once stderr has shown this twice.
    pub prompt: Option<String>,
}

/// Keeps Ctrl-C and the terminal away from the process: running tasks must be able to finish.
#[expect(unsafe_code)]
pub fn spawn_apart(command: &mut Command) -> io::Result<Child> {
    if *HAS_TERMINAL {
        // SAFETY: setsid is async-signal-safe.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    } else {
        // Enough here, and it needs no fork of this large process.
        command.process_group(0);
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
}

impl Transport {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut child = spawn_apart(command)?;
        let (input, stdout) =
            child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self::new(input, stdout, child.stderr.take(), Process::new(child)))
    }

    pub fn new(
        input: ChildStdin,
        stdout: ChildStdout,
        stderr: Option<ChildStderr>,
        process: Process,
    ) -> Self {
        let output = Output {
            stdout,
            stderr,
            printed: Vec::new(),
            deadline: None,
            longest_silence: None,
            contact: None,
            prompt: None,
        };
        Self { input, output: BufReader::new(output), process }
    }
}

impl Carrier {
    fn try_wait(&mut self) -> Option<ExitStatus> {
        match self {
            Self::Child(child) => child.try_wait().ok().flatten(),
            Self::Relay { status, ended, .. } => {
                let mut watched = [PollFd::new(status, PollFlags::IN)];
                if ended.is_none() && poll(&mut watched, Some(&Timespec::default())) == Ok(1) {
                    let mut code = [0];
                    *ended = Some(ExitStatus::from_raw(match status.read_exact(&mut code) {
                        Ok(()) => i32::from(code[0]) << 8,
                        Err(_) => Signal::KILL.as_raw(),
                    }));
                }
                *ended
            }
        }
    }
}

impl Process {
    pub fn new(child: Child) -> Self {
        Self { carrier: Mutex::new(Carrier::Child(child)), socket: None }
    }

    pub fn relay(status: PipeReader, lifeline: PipeWriter) -> Self {
        let relay = Carrier::Relay { status, ended: None, lifeline: Some(lifeline) };
        Self { carrier: Mutex::new(relay), socket: None }
    }

    pub fn wait_until(&self, deadline: Instant) -> Option<ExitStatus> {
        let mut pause = Duration::from_micros(100);
        loop {
            let status = self.carrier.lock().try_wait();
            if status.is_some() || Instant::now() >= deadline {
                return status;
            }
            thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(2));
        }
    }

    pub fn end(&self) {
        for signal in [Signal::TERM, Signal::KILL] {
            let mut carrier = self.carrier.lock();
            let patience = match &mut *carrier {
                Carrier::Child(child) => {
                    // Once it is reaped, its number may be another's.
                    if !matches!(child.try_wait(), Ok(None)) {
                        break;
                    }
                    let _ = kill_process_group(Pid::from_child(child), signal);
                    Duration::from_secs(1)
                }
                // It cleans up on the host, and ends itself if that takes too long.
                Carrier::Relay { lifeline, .. } => match lifeline.take() {
                    Some(_) => Duration::from_secs(5),
                    None => break,
                },
            };
            drop(carrier);
            self.wait_until(Instant::now() + patience);
        }
        if let Some(socket) = &self.socket {
            let _ = fs::remove_file(socket);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}

impl Output {
    /// What stderr has shown, after a moment's wait for the rest.
    pub fn last_words(&mut self) -> String {
        let deadline = Instant::now() + Duration::from_millis(300);
        while let Some(stderr) = &self.stderr
            && let Some(left) = deadline.checked_duration_since(Instant::now())
        {
            if poll(
                &mut [PollFd::new(stderr, PollFlags::IN)],
                Timespec::try_from(left).ok().as_ref(),
            ) == Ok(1)
            {
                self.read_stderr();
            }
        }
        String::from_utf8_lossy(&self.printed).replace('\r', "").trim().to_owned()
    }

    /// What came before is no reason for a later failure.
    pub fn settle(&mut self) {
        (self.deadline, self.prompt) = (None, None);
        self.printed.clear();
    }

    fn read_stderr(&mut self) {
        let mut buffer = [0; 4096];
        match self.stderr.as_mut().map(|stderr| stderr.read(&mut buffer)) {
            Some(Ok(count @ 1..)) => self.printed.extend_from_slice(&buffer[..count]),
            _ => self.stderr = None,
        }
        self.printed.drain(..self.printed.len().saturating_sub(PRINTED_LIMIT));
    }
}

impl Read for Output {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let quiet_until = self.longest_silence.and_then(|limit| Instant::now().checked_add(limit));
        let deadline = self.deadline.or(quiet_until);
        let mut worry_at = self.contact.as_ref().map(|_| Instant::now() + WORRYING_SILENCE);
        loop {
            if self
                .prompt
                .as_ref()
                .is_some_and(|prompt| memchr::memmem::find_iter(&self.printed, prompt).count() > 1)
            {
                return Err(io::ErrorKind::PermissionDenied.into());
            }
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) {
                return Err(io::ErrorKind::TimedOut.into());
            }
            let calm = worry_at.map(|when| when.saturating_duration_since(Instant::now()));
            let left = left.into_iter().chain(calm).min();
            let streams = [
                self.stdout.as_fd(),
                self.stderr.as_ref().map_or(self.stdout.as_fd(), AsFd::as_fd),
            ];
            let mut watched = streams.map(|stream| PollFd::from_borrowed_fd(stream, PollFlags::IN));
            match poll(&mut watched, left.and_then(|left| Timespec::try_from(left).ok()).as_ref()) {
                Ok(_) | Err(rustix::io::Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
            let [stdout, stderr] = watched.map(|stream| !stream.revents().is_empty());
            if stderr {
                self.read_stderr();
            }
            if stdout {
                let count = self.stdout.read(buffer)?;
                if let (Some(contact), None, 1..) = (&self.contact, worry_at, count) {
                    contact.note_answer();
                }
                return Ok(count);
            }
            // Only after one more look, because refit itself may have been stopped meanwhile.
            if let (Some(contact), Some(Duration::ZERO)) = (&self.contact, calm) {
                worry_at = None;
                contact.note_silence();
            }
        }
    }
}
