//! The way to one node, which all of its accounts share.

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::backend::Backend;
use super::process::Transport;
use super::ssh::{Client, Master};
use super::start::Dialogue;
use super::{HostError, Route};

pub type Note = Box<dyn Fn(&str, &str) + Send + Sync>;

/// What all the logins of a run share.
pub struct Shared {
    pub note: Note,
    pub ssh: Client,
    pub local_directory: Mutex<Option<PathBuf>>,
    /// Commands that began before this are to be ended.
    pub terminated: Mutex<Option<Instant>>,
    pub closed: AtomicBool,
}

pub struct Login {
    pub route: Route,
    pub shared: Arc<Shared>,
    master: Master,
    sessions: Mutex<Vec<Weak<dyn Backend>>>,
}

impl Login {
    pub fn new(route: Route, shared: Arc<Shared>) -> Self {
        Self { route, shared, master: Master::default(), sessions: Mutex::default() }
    }

    pub fn note(&self, message: &str) {
        let address = match &self.route {
            Route::Local => "localhost",
            Route::Ssh(ssh) => &ssh.host,
        };
        (self.shared.note)(address, message);
    }

    /// Has a shell on the node run `line`, and waits for the line's first marker.
    pub fn open(&self, line: &str, marker: &str) -> Result<Dialogue, HostError> {
        if let Route::Ssh(ssh) = &self.route {
            return self.shared.ssh.open(ssh, &self.master, line, marker);
        }
        let mut shell = Command::new("/bin/sh");
        if let Some(directory) = &*self.shared.local_directory.lock() {
            shell.current_dir(directory);
        }
        let mut dialogue = Dialogue::new(Transport::spawn(shell.args(["-c", line]))?, marker);
        dialogue.next(Duration::from_mins(1)).map_err(|error| dialogue.failure(&error))?;
        Ok(dialogue)
    }

    pub fn remember(&self, session: &Arc<dyn Backend>) {
        let mut sessions = self.sessions.lock();
        sessions.retain(|session| session.strong_count() > 0);
        sessions.push(Arc::downgrade(session));
    }

    pub fn take_sessions(&self) -> Vec<Arc<dyn Backend>> {
        self.master.forget();
        self.sessions.lock().drain(..).filter_map(|session| session.upgrade()).collect()
    }
}

/// Hangs up all before waiting for any, because a control master stays for the sessions that share it.
pub fn log_out(sessions: &[Arc<dyn Backend>]) {
    for session in sessions {
        session.hang_up();
    }
    let deadline = Instant::now() + Duration::from_secs(2);
    for session in sessions {
        session.end(deadline);
    }
}
