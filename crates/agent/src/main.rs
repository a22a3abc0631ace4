//! `refit-agent MARKER FOLDER` serves refit on its standard input and output. FOLDER is private to the account.

mod accounts;
mod commands;
mod connection;
mod environment;
mod files;
mod leftovers;
mod login_files;
mod session;
mod sync;
mod tunnel;
mod workers;

use std::fs::File;
use std::io::{self, PipeWriter, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;
use std::process::{self, ExitCode};
use std::sync::Arc;
use std::time::Duration;
use std::{env, thread};

use refit_agent::protocol::{FromAgent, VERSION};

use crate::commands::Jobs;
use crate::connection::Connection;

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let [marker, folder] = &arguments[..] else {
        eprintln!("refit-agent speaks protocol {VERSION}. It is started by refit.");
        return ExitCode::from(2);
    };
    match serve(&marker.to_string_lossy(), Path::new(folder)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("refit-agent: {error}");
            ExitCode::FAILURE
        }
    }
}

fn serve(marker: &str, folder: &Path) -> io::Result<()> {
    let login = leave_session()?;
    let folder = std::path::absolute(folder)?;
    let session = session::describe(&folder);
    let jobs = Jobs::open(&folder)?;
    files::staged::begin_session(&folder, &session.uname.node);
    commands::server::begin_session(&folder, &session.uname.node);
    let (input, mut output) = take_standard_streams()?;
    writeln!(output, "{marker}:agent {VERSION}")?;
    let connection = Connection::new(output, &jobs);
    connection.send(0, &FromAgent::Hello(Box::new(session)))?;
    // Counted as a peer, so that the agent does not exit before it has cleaned up.
    let cleaning = Arc::clone(&jobs);
    cleaning.peer_arrived();
    thread::Builder::new().spawn(move || {
        connection.serve(input);
        files::staged::end_session();
        cleaning.peer_left();
        // An idle agent is about to exit. Ending the login only then tells refit that the account has no process left.
        if cleaning.are_at_rest() {
            thread::sleep(Duration::from_secs(1));
        }
        drop(login);
    })?;
    jobs.stay_while_needed();
    commands::server::end_session();
    Ok(())
}

/// sshd and sudo wait for the process that they started, but commands must outlive the login. So a child in a session
/// of its own does the work, and the parent exits once the child drops what this returns.
#[expect(unsafe_code)]
fn leave_session() -> io::Result<PipeWriter> {
    let (mut reader, writer) = io::pipe()?;
    // SAFETY: there is no other thread yet.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            rustix::process::setsid()?;
            Ok(writer)
        }
        _ => {
            drop(writer);
            let _ = reader.read_exact(&mut [0]);
            process::exit(0)
        }
    }
}

/// Moves the login's streams to descriptors that can be closed and that no command inherits.
#[expect(unsafe_code)]
fn take_standard_streams() -> io::Result<(File, File)> {
    let input = io::stdin().as_fd().try_clone_to_owned()?;
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    let null = File::options().read(true).write(true).open("/dev/null")?;
    for descriptor in 0..=2 {
        // SAFETY: the standard descriptors stay open, and nothing here owns them.
        if unsafe { libc::dup2(null.as_raw_fd(), descriptor) } == -1 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok((input.into(), output.into()))
}
