//! Reads files and what programs print, but never without end.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::thread;

/// The largest playbook, inventory or variable file, and the most that a pipe or a device may give.
pub const MAX_TEXT_BYTES: u64 = 64 << 20;
/// The largest file that is held whole, to be looked up, decrypted or sent.
pub const MAX_DATA_BYTES: u64 = 1 << 30;
const MAX_PRINTED_BYTES: u64 = 128 << 20;

/// Past the limit, the error is [`io::ErrorKind::FileTooLarge`].
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    match file.metadata()?.len() {
        0 => read_stream(file, limit.min(MAX_TEXT_BYTES), "it is larger than"),
        size if size > limit => Err(too_large("it is larger than", limit)),
        _ => read_stream(file, limit, "it is larger than"),
    }
}

/// Like [`Command::output`], but a program that prints too much is ended. Its standard error is
/// collected only if the caller has made that a pipe.
pub fn output(command: &mut Command) -> io::Result<Output> {
    fn drain(pipe: Option<impl Read>) -> io::Result<Vec<u8>> {
        pipe.map_or(Ok(Vec::new()), |pipe| {
            read_stream(pipe, MAX_PRINTED_BYTES, "it prints more than")
        })
    }
    let mut child = command.stdout(Stdio::piped()).spawn().map_err(|error| {
        let has_crlf = error.kind() == io::ErrorKind::NotFound
            && is_windows_script(Path::new(command.get_program()));
        if has_crlf { io::Error::other(WINDOWS_SCRIPT) } else { error }
    })?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let (stdout, stderr) = thread::scope(|scope| {
        let stderr = scope.spawn(|| drain(stderr));
        let stdout = drain(stdout).inspect_err(|_| drop(child.kill()));
        (stdout, stderr.join().expect("reading a pipe does not panic"))
    });
    Ok(Output { status: child.wait()?, stdout: stdout?, stderr: stderr? })
}

/// The system takes the carriage return for part of the interpreter's name, and finds no such file.
pub const WINDOWS_SCRIPT: &str = "its first line has a Windows line end; save it with LF";

pub fn starts_as_windows_script(bytes: &[u8]) -> bool {
    let first_line = bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
    first_line.starts_with(b"#!") && first_line.ends_with(b"\r")
}

fn is_windows_script(path: &Path) -> bool {
    read(path, MAX_TEXT_BYTES).is_ok_and(|bytes| starts_as_windows_script(&bytes))
}

fn read_stream(stream: impl Read, limit: u64, excess: &str) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if stream.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(too_large(excess, limit));
    }
    Ok(bytes)
}

fn too_large(excess: &str, limit: u64) -> io::Error {
    let message = format!("{excess} the limit of {} MiB", limit >> 20);
    io::Error::new(io::ErrorKind::FileTooLarge, message)
}
