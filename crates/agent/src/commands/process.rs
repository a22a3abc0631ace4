//! Runs a program in a process group of its own, and enforces its deadline.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::process::{self, Stdio};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use refit_agent::protocol::{
    Captured, Command, Exit, FileError, GRACE, LINGER, LONGEST_LINGER, MOST_LATE_BYTES, Shortfall,
    Stream,
};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use super::scratch::Scratch;
use super::start::{Leader, Started, Status, start};

const TICK: Duration = Duration::from_millis(50);
const CAPTURE_LIMIT: usize = 24 << 20;

pub trait Observer {
    fn output(&mut self, stream: Stream, data: &[u8]);

    /// While this is false the program's output is not read, which holds it up.
    fn wait_for_room(&mut self, _patience: Duration) -> bool {
        true
    }

    fn wants_end(&self) -> bool;
}

impl Observer for [Vec<u8>; 2] {
    fn output(&mut self, stream: Stream, data: &[u8]) {
        if !self.wants_end() {
            self[usize::from(stream == Stream::Stderr)].extend_from_slice(data);
        }
    }

    fn wants_end(&self) -> bool {
        self.iter().any(|output| output.len() > CAPTURE_LIMIT)
    }
}

pub fn capture(command: Command) -> Result<Captured, FileError> {
    let (program, mut output) =
        (command.argv.first().cloned().unwrap_or_default(), [Vec::new(), Vec::new()]);
    let exit = run(command, &mut output)?;
    if output.wants_end() {
        return Err(FileError::new(
            program,
            &io::Error::other(format!("printed more than {CAPTURE_LIMIT} bytes")),
        ));
    }
    if let Some(shortfall) = exit.shortfall {
        return Err(FileError::new(program, &io::Error::other(shortfall.to_string())));
    }
    let [stdout, stderr] = output;
    Ok(Captured { exit, stdout, stderr })
}

pub fn run(mut command: Command, observer: &mut impl Observer) -> Result<Exit, FileError> {
    let started = SystemTime::now();
    let deadline = command.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let scratch = if command.cwd.is_none() { Scratch::if_needed() } else { Ok(None) };
    match &scratch {
        Ok(None) => {}
        Ok(Some(scratch)) => command.cwd = Some(scratch.path().to_string_lossy().into_owned()),
        // A full disk must not stop the command that would clean it up.
        Err(_) => command.cwd = Some("/".to_owned()),
    }
    let Some(Started { group, stdout, stderr, leader }) = start(command, deadline)? else {
        let (signal, ended) = (Some(Signal::KILL.as_raw()), SystemTime::now());
        return Ok(Exit { code: None, signal, timed_out: true, started, ended, shortfall: None });
    };
    let pipes = [(Stream::Stdout, stdout), (Stream::Stderr, stderr)]
        .into_iter()
        .filter_map(|(stream, pipe)| Some(Pipe { stream, file: pipe?.into(), owed: 0 }));
    let mut process = Process {
        group,
        leader,
        pipes: pipes.collect(),
        exited: None,
        heard: Instant::now(),
        late_bytes: 0,
        deadline,
        timed_out: false,
        ending: Ending::No,
    };
    let shortfall = process.supervise(observer);
    let Status { code, signal } = process.exited.map(|(status, _)| status).unwrap_or_default();
    let ended = SystemTime::now();
    process.pipes.into_iter().for_each(|pipe| discard(pipe.file));
    Ok(Exit { code, signal, timed_out: process.timed_out, started, ended, shortfall })
}

/// Keeps reading what a daemon prints, for longer than the agent lives, so that it does not die of SIGPIPE.
fn discard(pipe: File) {
    let reader =
        process::Command::new("cat").current_dir("/").stdin(pipe).stdout(Stdio::null()).spawn();
    if let Ok(mut reader) = reader {
        let _ = thread::Builder::new().spawn(move || reader.wait());
    }
}

struct Process {
    leader: Leader,
    group: Pid,
    pipes: Vec<Pipe>,
    exited: Option<(Status, Instant)>,
    /// The last time that there was output, or no room to look for any. The program's exit counts too.
    heard: Instant,
    late_bytes: usize,
    deadline: Option<Instant>,
    timed_out: bool,
    ending: Ending,
}

struct Pipe {
    stream: Stream,
    file: File,
    /// What was left to read when the program exited.
    owed: u64,
}

#[derive(Clone, Copy)]
enum Ending {
    No,
    Terminated(Instant),
    Killed(Instant),
}

impl Process {
    fn supervise(&mut self, observer: &mut impl Observer) -> Option<Shortfall> {
        let mut buffer = vec![0; 64 << 10];
        loop {
            if observer.wait_for_room(TICK) {
                self.read(&mut buffer, observer);
            } else {
                self.heard = Instant::now();
            }
            if self.exited.is_none()
                && let Some(status) = self.leader.try_wait()
            {
                self.heard = Instant::now();
                self.exited = Some((status, self.heard));
                for pipe in &mut self.pipes {
                    pipe.owed = rustix::io::ioctl_fionread(&pipe.file).unwrap_or(0);
                }
            }
            let asked = observer.wants_end();
            self.escalate(asked);
            let is_whole = self.exited.is_some() && self.has_said_all();
            let is_cut = self.exited.is_some_and(|(_, when)| self.has_heard_enough(when, asked));
            if self.is_over(is_whole || is_cut) {
                // A command that was ended has failed, and its output so far is what there is to show.
                let has_ended_itself = matches!(self.ending, Ending::No);
                return (has_ended_itself && !is_whole).then_some(Shortfall::StillPrinting);
            }
        }
    }

    fn read(&mut self, buffer: &mut [u8], observer: &mut impl Observer) {
        let exit_signal = self.leader.exit_signal().filter(|_| self.exited.is_none());
        let watched = self.pipes.iter().map(|pipe| pipe.file.as_fd()).chain(exit_signal);
        let mut watched: Vec<_> =
            watched.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        let patience = if watched.is_empty() { Duration::from_millis(2) } else { TICK };
        let _ = poll(&mut watched, Timespec::try_from(patience).ok().as_ref());
        let ready: Vec<_> = watched.iter().map(|fd| !fd.revents().is_empty()).collect();
        let mut ready = ready.into_iter();
        self.pipes.retain_mut(|pipe| {
            if ready.next() != Some(true) {
                return true;
            }
            let count = pipe.file.read(buffer).unwrap_or(0);
            if count > 0 {
                pipe.owed = pipe.owed.saturating_sub(count as u64);
                observer.output(pipe.stream, &buffer[..count]);
                self.heard = Instant::now();
                self.late_bytes += if self.exited.is_some() { count } else { 0 };
            }
            count > 0
        });
    }

    fn escalate(&mut self, asked: bool) {
        let now = Instant::now();
        let overdue = self.deadline.is_some_and(|deadline| now >= deadline);
        let signals: &[Signal] = match self.ending {
            Ending::No if self.exited.is_none() && (overdue || asked) => {
                (self.ending, self.timed_out) = (Ending::Terminated(now), overdue);
                // A stopped process would not see TERM.
                &[Signal::TERM, Signal::CONT]
            }
            Ending::Terminated(when) if now - when >= GRACE => {
                self.ending = Ending::Killed(now);
                &[Signal::KILL]
            }
            _ => &[],
        };
        for signal in signals {
            let _ = kill_process_group(self.group, *signal);
        }
    }

    fn has_said_all(&self) -> bool {
        let is_empty = |pipe: &Pipe| rustix::io::ioctl_fionread(&pipe.file).unwrap_or(0) == 0;
        self.pipes.is_empty() || (self.heard.elapsed() >= LINGER && self.pipes.iter().all(is_empty))
    }

    /// Whether to stop listening to what the program left behind, although it still prints.
    fn has_heard_enough(&self, exited: Instant, asked: bool) -> bool {
        let is_overdue = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        let patience = if asked || is_overdue { LINGER * 2 } else { LONGEST_LINGER };
        (exited.elapsed() >= patience || self.late_bytes > MOST_LATE_BYTES)
            && self.pipes.iter().all(|pipe| pipe.owed == 0)
    }

    fn is_over(&self, drained: bool) -> bool {
        let group_is_gone = || test_kill_process_group(self.group).is_err();
        match self.ending {
            Ending::No => drained,
            // Not even KILL ends a process that is stuck in the kernel, or that has become another account.
            Ending::Killed(when) if when.elapsed() >= GRACE => drained || self.exited.is_none(),
            Ending::Terminated(_) | Ending::Killed(_) => drained && group_is_gone(),
        }
    }
}
