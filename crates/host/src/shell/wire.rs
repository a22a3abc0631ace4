//! One call to the persistent shell: a script and its input go in, and its output and exit code come back.

use std::io::{self, BufRead, BufReader, Write};
use std::process::ChildStdin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use memchr::memmem;
use parking_lot::Mutex;
use refit_agent::protocol::frame::FROM_AGENT_LIMIT;

use crate::backend::Fault;
use crate::process::{Output, Process, Transport};
use crate::start::Dialogue;
use crate::{FileError, HostError};

pub struct Wire {
    streams: Mutex<Option<Streams>>,
    /// The output stream after `hang_up`, kept to wait for its end.
    last_output: Mutex<Option<BufReader<Output>>>,
    open: AtomicBool,
    pub marker: String,
    pub process: Process,
}

struct Streams {
    input: ChildStdin,
    output: BufReader<Output>,
}

pub struct Called {
    stdout: Vec<u8>,
    succeeded: bool,
    stderr: String,
}

impl Wire {
    pub fn new(Dialogue { transport, marker, .. }: Dialogue, prelude: &str) -> Self {
        let Transport { input, mut output, process } = transport;
        output.get_mut().settle();
        let wire = Self {
            streams: Mutex::new(Some(Streams { input, output })),
            last_output: Mutex::default(),
            open: true.into(),
            marker,
            process,
        };
        wire.define(&format!("exec 3>&1\n{prelude}"));
        wire
    }

    pub fn is_alive(&self) -> bool {
        self.open.load(Ordering::Relaxed) && self.process.wait_until(Instant::now()).is_none()
    }

    /// Runs a script that prints nothing in the shell itself, and does not wait for it.
    pub fn define(&self, script: &str) {
        if let Some(streams) = &mut *self.streams.lock() {
            // A failure shows in the next call.
            let _ = streams.input.write_all(script.as_bytes());
        }
    }

    pub fn hang_up(&self, last_script: &str) {
        self.open.store(false, Ordering::Relaxed);
        if let Some(mut streams) =
            self.streams.try_lock_for(Duration::from_secs(1)).and_then(|mut streams| streams.take())
        {
            let _ = streams.input.write_all(last_script.as_bytes());
            *self.last_output.lock() = Some(streams.output);
        }
    }

    pub fn await_silence(&self, deadline: Instant) {
        if let Some(mut output) = self.last_output.lock().take() {
            output.get_mut().deadline = Some(deadline);
            let _ = io::copy(&mut output, &mut io::sink());
        }
    }

    /// Runs a script in a subshell, in the C locale so that its errors can be read.
    pub fn call(&self, script: &str, input: &[u8]) -> Result<Called, Fault> {
        self.call_in_own_locale(&format!("export LC_ALL=C\n{script}"), input)
    }

    pub fn call_in_own_locale(&self, script: &str, input: &[u8]) -> Result<Called, Fault> {
        if script.contains('\0') {
            return Err(
                HostError::Local { reason: "a name or argument holds a NUL byte".into() }.into()
            );
        }
        let mut guard = self.streams.lock();
        let streams = guard.as_mut().ok_or_else(|| Fault::Lost("the session ended".into()))?;
        let error = match streams.call(&self.marker, script, input) {
            Ok(called) => return Ok(called),
            Err(error) => error,
        };
        let words = streams.output.get_mut().last_words();
        self.open.store(false, Ordering::Relaxed);
        *guard = None;
        Err(match error.kind() {
            io::ErrorKind::InvalidData => HostError::protocol(error.to_string()).into(),
            _ => Fault::Lost(if words.is_empty() { "the session ended".into() } else { words }),
        })
    }
}

impl Streams {
    /// A shell reads ahead, so input is sent only once the shell has said that it has the whole script. It is always
    /// drained, so that none of it is taken for a script.
    fn call(&mut self, marker: &str, script: &str, input: &[u8]) -> io::Result<Called> {
        let end = format!("echo {marker}:");
        let body = match input.len() {
            0 => format!("exec </dev/null\n{script}"),
            size => format!(
                "{end}\nhead -c {size} | {{ ({script}\n); r_s=$?; cat >/dev/null; exit $r_s; }}"
            ),
        };
        let call = format!(
            "{{ r_e=$(exec 2>&1 >&3\n{body}\n); r_s=$?; {end}; printf %s \"$r_s$r_e\"; {end}; }}\n"
        );
        self.input.write_all(call.as_bytes())?;
        if !input.is_empty() {
            self.read_part(marker)?;
            self.input.write_all(input)?;
        }
        let (stdout, status) = (self.read_part(marker)?, self.read_part(marker)?);
        Ok(Called {
            stdout,
            succeeded: status.starts_with(b"0"),
            stderr: String::from_utf8_lossy(&status)
                .trim_start_matches(|letter: char| letter.is_ascii_digit())
                .into(),
        })
    }

    fn read_part(&mut self, marker: &str) -> io::Result<Vec<u8>> {
        let (end, mut part) = (format!("{marker}:\n"), Vec::new());
        while part.len() <= FROM_AGENT_LIMIT as usize {
            let (known, fresh) = (part.len(), self.output.fill_buf()?);
            if fresh.is_empty() {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            part.extend_from_slice(fresh);
            let from = known.saturating_sub(end.len());
            if let Some(found) = memmem::find(&part[from..], end.as_bytes()) {
                self.output.consume(from + found + end.len() - known);
                part.truncate(from + found);
                return Ok(part);
            }
            self.output.consume(part.len() - known);
        }
        Err(io::Error::new(io::ErrorKind::InvalidData, "an answer without an end"))
    }
}

impl Called {
    /// The code that a script gave to `r_fail`, or else whatever a failed script printed.
    pub fn failure(&self) -> Option<&str> {
        (!self.succeeded).then(|| self.stderr.trim())
    }

    /// The script's output, or its failure as an error about `path`.
    pub fn about(self, path: &str) -> Result<Vec<u8>, FileError> {
        if self.succeeded { Ok(self.stdout) } else { Err(error_from_words(path, &self.stderr)) }
    }
}

/// Recovers the error number from a tool's message.
pub fn error_from_words(path: &str, words: &str) -> FileError {
    // dash and BusyBox have words of their own for a redirection that finds nothing.
    let is_absent = |ending| words.trim_end().ends_with(ending);
    if ["Directory nonexistent", "nonexistent directory", "No such file", "no such file"]
        .into_iter()
        .any(is_absent)
    {
        return FileError::new(path, &rustix::io::Errno::NOENT.into());
    }
    let mut known =
        (1..=125).map(|errno| FileError::new(path, &io::Error::from_raw_os_error(errno)));
    let found = known.find(|error| words.lines().any(|line| line.ends_with(&error.message)));
    found.unwrap_or_else(|| FileError::new(path, &io::Error::other(words.trim())))
}

/// Splits output whose fields end in NUL.
pub fn fields(output: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(output).split_terminator('\0').map(str::to_owned).collect()
}
