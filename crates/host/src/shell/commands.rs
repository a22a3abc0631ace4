//! Starts commands in the background of the shell, and polls their files.

use std::fmt::Write;
use std::thread;
use std::time::{Duration, SystemTime};

use memchr::memmem;
use refit_agent::protocol::{Attach, LONGEST_LINGER, MOST_LATE_BYTES, Outcome};
use refit_event::Stream;
use sha2::{Digest, Sha256};

use super::wire::{Wire, error_from_words};
use crate::backend::{Fault, Follower};
use crate::quote::{join, printf_format, quote};
use crate::{Command, Exit, FileError, HostError, Shortfall};

const PIECE: usize = 1 << 20;
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// A shell word for the command's folder.
pub fn folder(id: &str) -> String {
    format!(r#""$r_spool"/{}"#, hex::encode(&Sha256::digest(id)[..16]))
}

pub fn attach(wire: &Wire, attach: &Attach, follower: &mut Follower<'_>) -> Result<Outcome, Fault> {
    let (job, started) = (format!("r_job={}\n", folder(&attach.id)), SystemTime::now());
    if let Some(mut command) = attach.command.clone() {
        command.inline_preamble();
        if let Some(refusal) = start(wire, &job, &command)? {
            return Ok(Outcome::NotStarted(refusal));
        }
        if !attach.wait {
            return Ok(Outcome::Running);
        }
    }
    let separator = format!("{}-stderr", wire.marker);
    let (mut pause, mut asked_to_end) = (Duration::from_millis(1), false);
    loop {
        if !asked_to_end && (follower.wants_end)() {
            wire.call(&format!("{job}r_terminate"), &[])?;
            asked_to_end = true;
        }
        let [stdout, stderr] = follower.received;
        let polled = wire
            .call(&format!("{job}r_poll {stdout} {stderr} {PIECE} {separator}"), &[])?
            .about("the spool")?;
        let (state, parts) = split_poll(&polled, &separator)
            .ok_or_else(|| HostError::protocol("a malformed state"))?;
        if state == "running" && !attach.wait {
            return Ok(Outcome::Running);
        }
        for (stream, part) in [Stream::Stdout, Stream::Stderr]
            .into_iter()
            .zip(parts)
            .filter(|(_, part)| !part.is_empty())
        {
            follower.deliver(stream, part);
        }
        match state.split(' ').collect::<Vec<_>>()[..] {
            _ if parts.iter().any(|part| part.len() == PIECE) => {}
            ["running"] => {
                thread::sleep(pause);
                pause = (pause * 3 / 2).min(LONGEST_PAUSE);
            }
            ["absent"] => return Ok(Outcome::Absent),
            ["exited", code, ref marks @ ..] => {
                let shortfalls = [("lost", Shortfall::NotKept), ("cut", Shortfall::StillPrinting)];
                let shortfall = shortfalls.into_iter().find(|(mark, _)| marks.contains(mark));
                return Ok(Outcome::of(Exit {
                    code: code.parse().ok(),
                    signal: None,
                    timed_out: marks.contains(&"late"),
                    started,
                    ended: SystemTime::now(),
                    shortfall: shortfall.map(|(_, shortfall)| shortfall),
                }));
            }
            _ => return Ok(Outcome::Unknown),
        }
    }
}

fn split_poll<'a>(polled: &'a [u8], separator: &str) -> Option<(&'a str, [&'a [u8]; 2])> {
    let (state, output) = polled.split_at(memchr::memchr(b'\n', polled)? + 1);
    let (stdout, rest) = output.split_at(memmem::find(output, separator.as_bytes())?);
    Some((str::from_utf8(state).ok()?.trim_end(), [stdout, &rest[separator.len()..]]))
}

/// Gives the reason if the program cannot be started.
fn start(wire: &Wire, job: &str, command: &Command) -> Result<Option<FileError>, Fault> {
    let program = command.argv.first().map_or("", String::as_str);
    let cwd = command.cwd.as_deref().unwrap_or(".");
    let folder = super::files::word(cwd);
    let enter = if command.cwd.is_some() { format!("cd {folder}") } else { "r_enter".to_owned() };
    let mut exports = String::new();
    for (name, value) in &command.env {
        if name.starts_with(|first: char| first.is_ascii_digit())
            || name.is_empty()
            || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        {
            return Ok(Some(error_from_words(
                name,
                "the shell fallback cannot set a variable of this name",
            )));
        }
        let _ = writeln!(exports, "export {name}={}", quote(value));
    }
    let seconds = command
        .timeout
        .map(|timeout| timeout.as_millis().div_ceil(1000).to_string())
        .unwrap_or_default();
    let script = format!(
        "{job}r_input() {{ printf '{input}'; }}\n\
         r_exec() {{ r_setsid=$(command -v setsid)\n{enter} || exit\n{exports}exec $r_setsid {argv}; }}\n\
         [ -d \"$r_job\" ] || r_why=$({exports}r_refuse {folder} {program})\n\
         if [ -n \"$r_why\" ]; then printf %s \"$r_why\"; else r_start '{seconds}' {linger} {MOST_LATE_BYTES}; fi",
        linger = LONGEST_LINGER.as_secs(),
        input = printf_format(&command.stdin),
        argv = join(&command.argv),
        program = quote(program),
    );
    let refusal = wire.call_in_own_locale(&script, &[])?.about("the spool")?;
    let refusal = String::from_utf8_lossy(&refusal);
    Ok(refusal
        .split_once(' ')
        .map(|(what, why)| error_from_words(if what == "folder" { cwd } else { program }, why)))
}
